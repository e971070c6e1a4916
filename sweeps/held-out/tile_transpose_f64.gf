# sweep at rows=1100 cols=600
# sweep at rows=3000 cols=9000
input a: f64[rows, cols]
turned = map(transpose(a), x => 2 * x)
output turned
