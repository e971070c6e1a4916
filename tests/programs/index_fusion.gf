input m: i32[rows, cols]
input v: i32[cols]
moved = reverse(slice(transpose(concatenate(m, replicate(v, 1), 0)), 1, rows))
sums = scanl1(reshape(moved, [cols * rows]), add)
output sums

# kernels 1
# given m = [[1, 2], [3, 4]]
# given v = [5, 6]
# expect sums = [5, 8, 14, 18]
