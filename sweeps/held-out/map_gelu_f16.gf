# sweep at n=9000,900001,55000000
input xs: f16[n]
ys = map(xs, h => let x = f32(h) in f16(0.5 * x * (1.0 + tanh(0.79788456 * (x + 0.044715 * x * x * x)))))
output ys
