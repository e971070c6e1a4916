# sweep at rows=300 inner=500 cols=200
# sweep at rows=1024 inner=1024 cols=1024
# sweep at rows=100000 inner=30 cols=70
# sweep at rows=2000 inner=400 cols=3000
input a: f32[rows, inner]
input b: f32[inner, cols]
c = sum(generate([rows, cols, inner], (i, j, k) => a[i, k] * b[k, j]))
output c
