# sweep at n=150001,6100000,25000000
# 12-byte elements.
input vs: (f32, f32, f32)[n]
units = map(vs, ((x, y, z)) => let r = sqrt(x * x + y * y + z * z) in (x / r, y / r, z / r))
output units
