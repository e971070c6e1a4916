input xs: i32[n]
input at: i64[m]
peaks = fold1_seg(xs, at, max)
output peaks

# given xs = [1, 7, 3]
# given at = [0, 2, 2, 3]
# error fold1_seg: there is nothing to fold
# given at = [0, 2, 3]
# expect peaks = [7, 3]
# kernels 1
