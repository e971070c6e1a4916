# sweep at rows=30000 cols=10
# sweep at rows=2000000 cols=32
# sweep at rows=100000 cols=100
# sweep at rows=700 cols=9000
# sweep at rows=8192 cols=8192
input a: f32[rows, cols]
sums = sum(a)
output sums
