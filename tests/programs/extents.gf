input k: i32
input offsets: i64[m + 1]
input weights: f16[m]
grid = generate([i64(k), extent(weights, -1)], (i, j) => f16(i * (offsets[j + 1] - offsets[j])) * weights[j])
output grid, m

# kernels 2
# given k = 2
# given offsets = [0, 2, 5]
# given weights = [0.5, 2]
# expect grid = [[0, 0], [1, 6]]
# expect m = 2
# given k = -1
# error negative extent
