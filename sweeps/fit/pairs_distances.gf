# sweep at n=500 m=700 dims=20
# sweep at n=3000 m=2500 dims=60
input a: f64[n, dims]
input b: f64[m, dims]
squares   = generate([n, m, dims], (i, j, d) => let gap = a[i, d] - b[j, d] in gap * gap)
distances = map(sum(squares), s => sqrt(s))
output distances
