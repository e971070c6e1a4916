# sweep at rows=700000 cols=72
# sweep at rows=3000 cols=3000
input a: f16[rows, cols]
sums = sum(a)
output sums
