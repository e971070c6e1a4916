# sweep at rows=1000000 cols=17
# sweep at rows=20000 cols=300
input a: f64[rows, cols]
places = argmin(a)
output places
