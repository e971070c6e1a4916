# sweep at rows=1900000 cols=11
# sweep at rows=70000 cols=330
# sweep at rows=900 cols=9000
input a: u32[rows, cols]
mixed = fold(map(a, x => x * 40503), 0, bit_xor)
output mixed
