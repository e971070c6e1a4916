# sweep at rows=3000 cols=1001
# sweep at rows=6000 cols=10000
# The running maximum down each column.
input a: i32[rows, cols]
peaks = transpose(scanl1(transpose(a), max))
output peaks
