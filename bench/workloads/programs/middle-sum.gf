input a: f32[slabs, rows, cols]
sums = sum(transpose(a))
output sums
