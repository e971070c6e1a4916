input xs: f64[n]
input ys: f64[n]
dot = fold(map(xs, ys, mul), 0, add)
output dot
