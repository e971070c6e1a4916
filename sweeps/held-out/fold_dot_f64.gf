# sweep at n=9000,900001,55000000
input xs: f64[n]
input ys: f64[n]
dot = fold(map(xs, ys, mul), 0, add)
output dot
