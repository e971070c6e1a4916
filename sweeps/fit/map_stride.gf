# sweep at n=100003,3000017,40000003
input xs: f32[n]
ys = generate([n], i => xs[i * 1031 % n])
output ys
