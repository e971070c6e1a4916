# sweep at n=200000,5000001,130000000
input xs: f16[n]
ys = map(xs, x => x * x * x + x)
output ys
