# sweep at n=77777,6100000
input xs: f64[n]
sorted = sort(xs)
output sorted
