# sweep at rows=400000 cols=50
# sweep at rows=13400 cols=5000
# sweep at rows=600 cols=900
# sweep at rows=150 cols=400000
input x: f32[rows, cols]
tops   = maximum(x)
totals = sum(map(x, replicate(tops, cols, 1), (v, top) => exp(v - top)))
y      = map(tops, totals, (top, total) => top + log(total))
output y
