# sweep at n=300000,9000001,200000000
input xs: u8[n]
sums = scanl1(xs, add)
output sums
