# sweep at n=3100001,93000001
input xs: f32[n]
ys = generate([n / 7], i => xs[7 * i])
output ys
