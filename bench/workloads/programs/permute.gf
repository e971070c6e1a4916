input at: i64[n]
input x: f32[n]
input bins: i64
y = permute(fill([bins], f32(0)), at, x, add)
output y
