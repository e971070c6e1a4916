# sweep at n=60000,2500001,67000000
input x: f32[n]
input y: f32[n]
d = sum(map(x, y, (a, b) => a * b))
output d
