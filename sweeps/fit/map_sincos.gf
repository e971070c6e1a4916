# sweep at n=20000,700000,30000001
input xs: f32[n]
ys = map(xs, x => sin(x) * cos(2.0 * x) + exp(-x) * log(x))
output ys
