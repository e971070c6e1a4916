# sweep at rows=2000 cols=3000
# sweep at rows=16384 cols=16384
input a: u8[rows, cols]
flipped = transpose(a)
output flipped
