# sweep at rows=30000 cols=10
# sweep at rows=3000000 cols=12
# sweep at rows=200000 cols=50
# sweep at rows=65000 cols=1024
# sweep at rows=300 cols=20000
input a: f32[rows, cols]
sums = scanl1(a, add)
output sums
