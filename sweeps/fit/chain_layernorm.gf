# sweep at rows=3000 cols=768
# sweep at rows=524288 cols=128
# sweep at rows=16384 cols=4096
# sweep at rows=1300 cols=50257
input x: f32[rows, cols]
input gain: f32[cols]
input bias: f32[cols]
mean    = map(sum(x), s => s / f32(cols))
centred = map(x, replicate(mean, cols, 1), sub)
scale   = map(sum(map(centred, c => c * c)), s => rsqrt(s / f32(cols) + 1e-5))
y       = generate([rows, cols], (i, j) => centred[i, j] * scale[i] * gain[j] + bias[j])
output y
