# sweep at n=100000,3000001,67000000
input x: f32[n]
s  = sum(x)
q  = sum(map(x, v => v * v))
lo = minimum(x)
hi = maximum(x)
output s, q, lo, hi
