# sweep at rows=3000000 cols=7,48
# sweep at rows=5000 cols=1500
# sweep at rows=40 cols=700000
input a: u8[rows, cols]
tops = maximum(a)
output tops
