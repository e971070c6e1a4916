# Each row's running sum, over its total.
input x: f32[rows, cols]
shares = map(scanl1(x, add), replicate(sum(x), cols, 1), (s, total) => s / total)
output shares
