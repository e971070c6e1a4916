# sweep at n=9000,900001,55000000
input xs: f32[n]
means = map(scanl1(xs, add), iota(n), (s, i) => s / f32(i + 1))
output means
