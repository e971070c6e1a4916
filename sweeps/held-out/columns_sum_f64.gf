# sweep at rows=1500 cols=700
# sweep at rows=200000 cols=150
# sweep at rows=300 cols=90000
input a: f64[rows, cols]
sums = sum(a, 0)
output sums
