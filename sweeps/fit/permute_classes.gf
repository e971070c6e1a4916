# sweep at n=5000001,170000001
input xs: u8[n]
counts = permute(fill([120], i32(0)), map(xs, x => i64(x)), fill([n], i32(1)), add)
output counts
