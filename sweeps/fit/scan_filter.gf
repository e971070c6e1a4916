# sweep at n=20000,700000,9000001,100000000
input xs: f32[n]
kept = filter(xs, x => x > 0.5)
output kept
