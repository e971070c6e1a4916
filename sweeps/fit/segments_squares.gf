# sweep at n=2700001 m=390000
# sweep at n=43000003 m=61000
input xs: f32[n]
input m: i64
offsets = generate([m + 1], i => i * n / m)
energy = fold_seg(map(xs, x => x * x), offsets, 0, add)
output energy
