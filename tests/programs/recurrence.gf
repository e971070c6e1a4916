# y[i] = a[i] * y[i - 1] + b[i], by composing affine maps.
input steps: (f32, f32)[n]
input start: f32
maps = scanl1(steps, ((a, b), (c, d)) => (a * c, b * c + d))
ys = map(maps, f => f.0 * start + f.1)
output ys

# kernels 1
# given steps = [[2, 1], [0.5, 0], [-1, 4]]
# given start = 3
# expect ys = [7, 3.5, 0.5]
