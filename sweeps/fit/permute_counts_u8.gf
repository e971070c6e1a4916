# sweep at n=3000001,40000003,230000001
# Every byte is about as likely.
input xs: u8[n]
counts = permute(fill([256], i32(0)), generate([n], i => i64(xs[i] * 77 + u8(i))), fill([n], i32(1)), add)
output counts
