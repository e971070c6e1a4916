# sweep at n=700000,67000000
input xs: f32[n]
peak = maximum(scanl1(xs, add))
output peak
