# sweep at n=200000,4000001,40000000
input xs: f64[n]
sums = scanl1(xs, add)
output sums
