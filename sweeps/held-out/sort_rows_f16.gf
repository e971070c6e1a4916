# sweep at rows=200000 cols=12
# sweep at rows=9000 cols=500
input a: f16[rows, cols]
sorted = sort(a)
output sorted
