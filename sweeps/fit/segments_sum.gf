# sweep at n=300000 m=9000
# sweep at n=5000000 m=1000000
# sweep at n=67000000 m=2000000,60000
input xs: f32[n]
input m: i64
offsets = generate([m + 1], i => i * n / m)
sums = fold_seg(xs, offsets, 0, add)
output sums
