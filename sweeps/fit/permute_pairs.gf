# sweep at n=400000,30000001 bins=12,2000
input us: f32[n]
input xs: i32[n]
input bins: i64
places = map(us, u => min(i64(u * f32(bins)), bins - 1))
totals = permute(fill([bins], (i32(0), i32(0))), places, map(xs, x => (x, i32(1))), (a, b) => (a.0 + b.0, max(a.1, b.1)))
output totals
