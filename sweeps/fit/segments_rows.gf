# sweep at n=900001 m=100000
# sweep at n=4700001 m=200000
# sweep at n=9300001 m=1500000
input xs: f32[n]
input m: i64
offsets = generate([m + 1], i => i * n / m)
peaks = fold_seg(xs, offsets, 0, max)
output peaks
