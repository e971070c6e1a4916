# sweep at n=5000,100000,1500001,20000001
input xs: f32[n]
sorted = sort(xs)
output sorted
