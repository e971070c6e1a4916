input xs: f32[n]
input at: i32[n]
input k: f32
weights = f32([[1, 2, 1], [0, k, 0]])
smooth = stencil_clamp(xs, [1], (a, b, c) => a * weights[0, 0] + b * weights[0, 1] + c * weights[0, 2])
looked_up = map(at, i => [(1, k), (2, 0.5), (3, -k)][i])
padded = concatenate([0], xs)
output weights, smooth, looked_up, padded

# given xs = [1, 2, 4]
# given at = [2, 0, 1]
# given k = 7
# expect weights = [[1, 2, 1], [0, 7, 0]]
# expect smooth = [5, 9, 14]
# expect looked_up = [[3, -7], [1, 7], [2, 0.5]]
# expect padded = [0, 1, 2, 4]
# given at = [2, 3, 1]
# error index out of range: the index is 3 and the extent is 3
