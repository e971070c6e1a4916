# sweep at n=20000001 bins=1000
input us: f32[n]
input xs: f32[n]
input bins: i64
sums = permute(fill([bins], f32(0)), map(us, u => min(i64(u * f32(bins)), bins - 1)), xs, add)
output sums
