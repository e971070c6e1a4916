# sweep at rows=1200000 cols=13
# sweep at rows=23000 cols=900
input a: f32[rows, cols]
lows = scanr1(a, min)
output lows
