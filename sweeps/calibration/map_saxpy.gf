# sweep at n=50000,1500001,70000001
input a: f32
input xs: f32[n]
input ys: f32[n]
zs = map(xs, ys, (x, y) => a * x + y)
output zs
