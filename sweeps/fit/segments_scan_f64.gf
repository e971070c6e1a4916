# sweep at n=100000 m=3000
# sweep at n=15000001 m=50000
input xs: f64[n]
input m: i64
offsets = generate([m + 1], i => i * n / m)
peaks = scanl1_seg(xs, offsets, max)
output peaks
