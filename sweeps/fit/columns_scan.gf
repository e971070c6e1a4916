# sweep at rows=700 cols=900
# sweep at rows=8192 cols=8192
# sweep at rows=1000000 cols=50
# sweep at rows=40 cols=500000
# Running sums down each column.
input a: f32[rows, cols]
sums = transpose(scanl1(transpose(a), add))
output sums
