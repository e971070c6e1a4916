# sweep at rows=700 cols=900
# sweep at rows=8192 cols=8192
# sweep at rows=1000000 cols=64
# sweep at rows=22000001 cols=3
# sweep at rows=61 cols=1100003
input a: f32[rows, cols]
sums = sum(transpose(a))
output sums
