# sweep at n=150001,6100000,25000000
# 16-byte elements: running products of 2 x 2 matrices, which do not commute.
input ms: (u32, u32, u32, u32)[n]
products = scanl1(ms, ((a, b, c, d), (e, f, g, h)) => (a * e + b * g, a * f + b * h, c * e + d * g, c * f + d * h))
output products
