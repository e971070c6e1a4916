# sweep at rows=610000 cols=21
# sweep at rows=13000 cols=1100
input a: f64[rows, cols]
input b: f64[rows, cols]
dots = sum(map(a, b, mul))
output dots
