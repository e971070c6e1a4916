# sweep at n=100000,2500001,67000000
# h[t] = a[t] * h[t - 1] + b[t], from 0.
input a: f32[n]
input b: f32[n]
_, h = unzip(scanl1(zip(a, b), ((a1, b1), (a2, b2)) => (a1 * a2, a2 * b1 + b2)))
output h
