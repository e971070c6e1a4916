# sweep at n=290001,13000001
input xs: f32[n]
sorted = sort(map(xs, x => i32(x * 2e9)))
output sorted
