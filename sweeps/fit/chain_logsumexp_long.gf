# sweep at rows=21000 cols=4400
# sweep at rows=9000 cols=6144
input x: f32[rows, cols]
tops   = maximum(x)
totals = sum(map(x, replicate(tops, cols, 1), (v, top) => exp(v - top)))
y      = map(tops, totals, (top, total) => top + log(total))
output y
