# sweep at rows=100000 cols=300
# sweep at rows=200 cols=10000
# sweep at rows=20000 cols=3000
# Each row's running sum, over its total.
input x: f32[rows, cols]
shares = map(scanl1(x, add), replicate(sum(x), cols, 1), (s, total) => s / total)
output shares
