# sweep at n=77777,2300000,41000003
input xs: f32[n]
best = fold(map(xs, generate([n], i => i), (x, i) => (x, i)), (-inf, -1), (a, b) => b.0 > a.0 ? b : a)
output best
