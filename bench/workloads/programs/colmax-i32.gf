# The running maximum down each column.
input a: i32[rows, cols]
peaks = transpose(scanl1(transpose(a), max))
output peaks
