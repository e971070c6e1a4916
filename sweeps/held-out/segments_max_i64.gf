# sweep at n=150001 m=700
# sweep at n=25000000 m=300000
input xs: i64[n]
input m: i64
offsets = generate([m + 1], i => i * n / m)
tops = fold_seg(xs, offsets, 0, max)
output tops
