# sweep at rows=40000 cols=60
# sweep at rows=2000 cols=3000
input a: f32[rows, cols]
places = argsort(a)
output places
