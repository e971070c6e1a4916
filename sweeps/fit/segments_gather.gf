# sweep at n=300000 m=30000
# sweep at n=20000001 m=1000000
input us: f32[n]
input xs: f32[m]
offsets = generate([m + 1], i => i * n / m)
ys = fold_seg(map(us, u => u * xs[min(i64(u * f32(m)), m - 1)]), offsets, 0, add)
output ys
