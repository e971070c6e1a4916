input x: f32[m, n]
y = scanl1(x, add)
output y
