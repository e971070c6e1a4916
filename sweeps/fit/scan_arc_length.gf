# sweep at n=330001,27000001
input xs: f32[n]
input ys: f32[n]
lengths = scanl1(map(xs, ys, (x, y) => sqrt(x * x + y * y) * atan2(y, x)), add)
output lengths
