# sweep at rows=2700000 cols=9
# sweep at rows=90000 cols=260
# sweep at rows=1100 cols=7000
input a: i32[rows, cols]
least = minimum(map(a, abs))
output least
