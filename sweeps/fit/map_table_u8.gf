# sweep at n=700000,60000000
input xs: u8[n]
input table: f32[256]
ys = gather(table, xs)
output ys
