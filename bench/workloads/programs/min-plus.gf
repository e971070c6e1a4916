# One round of shortest paths: a product with min for + and + for *.
input a: f32[rows, inner]
input b: f32[inner, cols]
c = minimum(generate([rows, cols, inner], (i, j, k) => a[i, k] + b[k, j]))
output c
