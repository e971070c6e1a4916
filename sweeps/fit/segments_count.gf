# sweep at n=900001 m=70000
# sweep at n=41000003 m=5000
input xs: i32[n]
input m: i64
offsets = generate([m + 1], i => i * n / m)
ranks = scanl1_seg(map(xs, x => i32(x > 50)), offsets, add)
output ranks
