input xs: f32[n]
kept = filter(xs, x => x > 0.5)
output kept
