# sweep at rows=300000 cols=20
# sweep at rows=30000 cols=200
# sweep at rows=5000 cols=1000
# sweep at rows=500 cols=6000
# sweep at rows=60 cols=100000
input a: f32[rows, cols]
sorted = sort(a)
output sorted
