# sweep at n=50000,3000001,67000000
input xs: i32[n]
counts = histogram(xs, 128)
output counts
