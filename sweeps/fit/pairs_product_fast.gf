# sweep at rows=1000 inner=999 cols=1001
# sweep at rows=4000 inner=100 cols=500
option fast_math
input a: f32[rows, inner]
input b: f32[inner, cols]
c = sum(generate([rows, cols, inner], (i, j, k) => a[i, k] * b[k, j]))
output c
