# Offsets are checked even where there is no element to scan.
input xs: i32[n]
input at: i64[m]
ys = scanl1_seg(xs, at, add)
output ys

# given xs = []
# given at = [0, 0, 0]
# expect ys = []
# given at = [0, 5, 2]
# error offsets
# given at = [0, 5, 0]
# error offsets
# given xs = [4, 5]
# given at = [0, 0, 2]
# expect ys = [4, 9]
