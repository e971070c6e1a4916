# sweep at n=700000 m=100000,300
# sweep at n=30000001 m=900000
input xs: i32[n]
input m: i64
offsets = generate([m + 1], i => i * n / m)
sums = fold_seg(xs, offsets, 0, add)
output sums
