# sweep at n=900001 bins=40
# sweep at n=25000000 bins=500,200000
input us: f32[n]
input xs: i32[n]
input bins: i64
tops = permute(fill([bins], i32(0)), map(us, u => min(i64(u * f32(bins)), bins - 1)), xs, max)
output tops
