# sweep at slabs=40 rows=100 cols=500
# sweep at slabs=250 rows=1030 cols=257
input a: f32[slabs, rows, cols]
sums = sum(transpose(a))
output sums
