# sweep at rows=500000 steps=24
# sweep at rows=1000 steps=700
# sweep at rows=16384 steps=4096
# h[t] = a[t] * h[t - 1] + b[t] along each row, from 0.
input a: f32[rows, steps]
input b: f32[rows, steps]
_, h = unzip(scanl1(zip(a, b), ((a1, b1), (a2, b2)) => (a1 * a2, a2 * b1 + b2)))
output h
