input a: f64[n, dims]
input b: f64[m, dims]
squares   = generate([n, m, dims], (i, j, d) => let gap = a[i, d] - b[j, d] in gap * gap)
distances = map(sum(squares), s => sqrt(s))
output distances
