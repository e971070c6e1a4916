input x: f32[m, n]
y = sum(x)
output y
