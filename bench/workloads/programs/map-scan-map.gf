input x: f32[n]
y = map(scanl1(map(x, v => v * v), add), v => sqrt(v))
output y
