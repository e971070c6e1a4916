# sweep at rows=1500 cols=1100
# sweep at rows=8192 cols=16384
input a: f16[rows, cols]
flipped = transpose(a)
output flipped
