# sweep at n=20000,700000,20000001
input xs: f64[n]
sums = scanl1(map(xs, x => sin(x) * sqrt(x) + sin(3 * x) * sqrt(x + 1)), add)
output sums
