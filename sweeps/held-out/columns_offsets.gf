# sweep at rows=2500 cols=500
# sweep at rows=90000 cols=360
input a: i32[rows, cols]
ends = scanl1(a, add, 0)
output ends
