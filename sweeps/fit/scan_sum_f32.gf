# sweep at n=2^12,2^16,2^20,2^24,2^28
input xs: f32[n]
sums = scanl1(xs, add)
output sums
