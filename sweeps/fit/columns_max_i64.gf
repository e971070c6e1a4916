# sweep at rows=9000 cols=96
# sweep at rows=4000 cols=5000
input a: i64[rows, cols]
tops = maximum(a, 0)
output tops
