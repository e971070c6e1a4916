# sweep at slabs=60 rows=300 cols=130
# sweep at slabs=250 rows=1030 cols=257
input a: f32[slabs, rows, cols]
places = argmax(transpose(a))
output places
