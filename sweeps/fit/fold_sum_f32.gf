input xs: f32[n]
total = fold(xs, 0, add)
output total
