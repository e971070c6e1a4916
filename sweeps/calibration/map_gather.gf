# sweep at n=200000,20000001 m=3000,4000000
input us: f32[n]
input table: f32[m]
picked = map(us, u => table[min(i64(u * f32(m)), m - 1)])
output picked
