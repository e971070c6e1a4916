input x: f32[n]
s  = sum(x)
q  = sum(map(x, v => v * v))
lo = minimum(x)
hi = maximum(x)
output s, q, lo, hi
