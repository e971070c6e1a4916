# sweep at n=870001,53000003
input xs: f32[n]
counts = permute(fill([3000], i32(0)), map(xs, x => i32(x * 2999)), fill([n], i32(1)), add)
output counts
