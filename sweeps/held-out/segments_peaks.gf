# sweep at n=1300001 m=50000
# sweep at n=33000007 m=900000
input xs: f32[n]
input m: i64
offsets = generate([m + 1], i => i * n / m)
peaks = scanl1_seg(xs, offsets, max)
output peaks
