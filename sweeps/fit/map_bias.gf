# sweep at rows=3000 cols=77
# sweep at rows=9000 cols=4100
input a: f32[rows, cols]
input bias: f32[cols]
ys = map(a, replicate(bias, rows), (x, b) => max(x + b, 0))
output ys
