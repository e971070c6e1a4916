# sweep at n=3000,300000,9000001
# 32-byte elements: the running sums of a weight and three coordinates.
input points: (f64, f64, f64, f64)[n]
sums = scanl1(points, (p, q) => (p.0 + q.0, p.1 + q.1, p.2 + q.2, p.3 + q.3))
output sums
