input a: u8[rows, cols]
flipped = transpose(a)
output flipped
