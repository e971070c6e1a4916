# sweep at n=2500 m=6000
# sweep at n=30000 m=9000
input at: f32[n]
input charges: f32[m]
potential = sum(generate([n, m], (i, j) => let gap = at[i] - charges[j] in rsqrt(gap * gap + 1e-3)))
output potential
