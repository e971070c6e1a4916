# sweep at n=150001,6100000
input xs: f64[n]
sums = scanl1(map(xs, x => exp(-x) * cos(x) / (1 + x)), add)
output sums
