# sweep at n=30000,1000001,15000000,130000000
input xs: i32[n]
peaks = scanl1(xs, max)
output peaks
