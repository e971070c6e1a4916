input a: f16[rows, cols]
flipped = transpose(a)
output flipped
