# sweep at rows=41000 cols=200
# sweep at rows=11000 cols=3500
input x: f16[rows, cols]
mean = map(sum(map(x, v => f32(v))), s => s / f32(cols))
y = map(x, replicate(mean, cols, 1), (v, m) => f16(f32(v) - m))
output y
