input xs: u8[n]
sums = scanl1(xs, add)
output sums
