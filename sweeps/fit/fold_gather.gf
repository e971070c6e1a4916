# sweep at n=200000,20000001 m=9000000
input us: f32[n]
input table: i32[m]
total = sum(map(us, u => table[min(i64(u * f32(m)), m - 1)]))
output total
