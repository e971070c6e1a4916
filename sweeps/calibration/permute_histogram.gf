# sweep at n=200000 bins=128
# sweep at n=40000001 bins=128,3000,25000
# sweep at n=9000001 bins=700000
input us: f32[n]
input bins: i64
counts = histogram(map(us, u => min(i64(u * f32(bins)), bins - 1)), bins)
output counts
