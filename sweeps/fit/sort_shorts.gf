# sweep at n=20000,3000001
input xs: f16[n]
sorted = sort(xs)
output sorted
