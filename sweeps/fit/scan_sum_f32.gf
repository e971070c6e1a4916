input xs: f32[n]
sums = scanl1(xs, add)
output sums
