# sweep at n=1000000 k=64 dims=16
# sweep at n=30000 k=300 dims=5
input points: f32[n, dims]
input centres: f32[k, dims]
squares = sum(generate([n, k, dims], (i, c, d) => let gap = points[i, d] - centres[c, d] in gap * gap))
output squares
