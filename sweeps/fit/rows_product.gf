# sweep at rows=3000 cols=1001
# sweep at rows=8192 cols=8192
input a: f32[rows, cols]
input x: f32[cols]
y = sum(map(a, replicate(x, rows), mul))
output y
