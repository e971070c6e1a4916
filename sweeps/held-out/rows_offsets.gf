# sweep at rows=1500000 cols=20
# sweep at rows=9000 cols=130
# sweep at rows=90 cols=100000
input a: i32[rows, cols]
ends = scanl1(a, add)
output ends
