# sweep at rows=400 cols=3000
# sweep at rows=30000 cols=700
input a: f64[rows, cols]
sums = scanl1(a, add, 0)
output sums
