# sweep at n=3000 m=5000
# sweep at n=50000 m=7000
input at: f32[n]
input samples: f32[m]
density = sum(generate([n, m], (i, j) => let gap = at[i] - samples[j] in exp(-50 * gap * gap)))
output density
