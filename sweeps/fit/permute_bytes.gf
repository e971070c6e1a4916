# sweep at n=700000,9000001,200000000
input xs: u8[n]
counts = histogram(xs, 256)
output counts
