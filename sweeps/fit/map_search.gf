# sweep at n=3000,9000000 m=300000,9000000
input sorted: f32[n]
input queries: f32[m]
places = searchsorted(sorted, queries)
output places
