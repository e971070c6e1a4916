# sweep at n=900001,25000000 m=700000
input us: f32[n]
input table: f64[m]
blended = map(us, u => let i = min(i64(u * f32(m - 1)), m - 2) in 0.5 * (table[i] + table[i + 1]))
output blended
