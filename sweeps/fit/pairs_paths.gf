# sweep at rows=200 inner=900 cols=600
# sweep at rows=1024 inner=1024 cols=1024
# One round of shortest paths: a product with min for + and + for *.
input a: f32[rows, inner]
input b: f32[inner, cols]
c = minimum(generate([rows, cols, inner], (i, j, k) => a[i, k] + b[k, j]))
output c
