# sweep at n=1900000 m=380000
# sweep at n=6100000 m=900000
# sweep at n=14000000 m=1200000
# A sparse product whose gathers hit the L1 cache.
input values: f32[n]
input shifts: i32[n]
input x: f32[m]
offsets = generate([m + 1], i => i * n / m)
y = fold_seg(map(values, shifts, (v, s) => v * x[i64(s)]), offsets, 0, add)
output y
