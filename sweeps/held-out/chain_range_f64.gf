# sweep at rows=200000 cols=90
# sweep at rows=9000 cols=2500
input x: f64[rows, cols]
y = map(x, replicate(minimum(x), cols, 1), replicate(maximum(x), cols, 1), (v, low, high) => (v - low) / (high - low))
output y
