input xs: i32[n]
input m: i32[rows, cols]
clamped = stencil_clamp(xs, [2], (a, b, c, d, e) => 10 * a + e)
mirrored = stencil_mirror(xs, [2], (a, b, c, d, e) => 10 * a + e)
wrapped = stencil_wrap(xs, [2], (a, b, c, d, e) => 10 * a + e)
padded = stencil_constant(m, [1, 0], 9, (above, here, below) => 10 * above + below)
output clamped, mirrored, wrapped, padded

# given xs = [1, 2, 3, 4]
# given m = [[1, 2], [3, 4]]
# expect clamped = [13, 14, 14, 24]
# expect mirrored = [33, 24, 13, 22]
# expect wrapped = [33, 44, 11, 22]
# expect padded = [[93, 94], [19, 29]]
# given xs = [7]
# expect mirrored = [77]
# expect wrapped = [77]
