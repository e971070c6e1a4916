# sweep at rows=700 cols=900
# sweep at rows=8192 cols=8192
# sweep at rows=7001 cols=5003
# sweep at rows=24 cols=700000
input a: f32[rows, cols]
flipped = transpose(a)
output flipped
