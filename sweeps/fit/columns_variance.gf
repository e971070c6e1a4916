# sweep at rows=700001 cols=45
# sweep at rows=3300 cols=7100
input a: f32[rows, cols]
moments = fold(map(a, x => (x, x * x)), (0, 0), (p, q) => (p.0 + q.0, p.1 + q.1), 0)
output moments
