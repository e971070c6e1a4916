# sweep at rows=9000 cols=60
# sweep at rows=50000 cols=640
# sweep at rows=5000 cols=6000
# sweep at rows=70 cols=70000
input x: f32[rows, cols]
scale = map(sum(map(x, v => v * v)), s => rsqrt(s / f32(cols) + 1e-6))
y = map(x, replicate(scale, cols, 1), mul)
output y
