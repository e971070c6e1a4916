# sweep at n=20000,300000,9000001
# 32-byte elements.
input qs: (f64, f64, f64, f64)[n]
squares = map(qs, ((a, b, c, d)) => (a * a - b * b - c * c - d * d, 2.0 * a * b, 2.0 * a * c, 2.0 * a * d))
output squares
