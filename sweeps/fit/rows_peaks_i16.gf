# sweep at rows=900000 cols=30
# sweep at rows=40000 cols=600
# sweep at rows=500 cols=3000
input a: i16[rows, cols]
peaks = scanl1(a, max)
output peaks
