# sweep at rows=500000 cols=96
# sweep at rows=4100 cols=2200
input a: bf16[rows, cols]
means = map(sum(map(a, x => f32(x))), s => s / f32(cols))
output means
