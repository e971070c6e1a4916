# sweep at n=8000,400000,12000001,67000000
input x: f32[n]
y = map(scanl1(map(x, v => v * v), add), v => sqrt(v))
output y
