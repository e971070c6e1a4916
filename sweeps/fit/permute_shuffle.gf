# sweep at n=100003,9000011
input xs: f32[n]
ys = scatter_unique(xs, generate([n], i => i * 1031 % n), xs)
output ys
