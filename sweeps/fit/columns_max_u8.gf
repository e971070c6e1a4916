# sweep at rows=3000 cols=2000
# sweep at rows=30000 cols=6000
input a: u8[rows, cols]
tops = maximum(a, 0)
output tops
