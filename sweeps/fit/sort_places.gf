# sweep at n=300000,9000001
input xs: f32[n]
places = argsort(xs)
output places
