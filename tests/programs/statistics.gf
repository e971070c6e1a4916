input xs: f32[n]
s = sum(xs)
squares = sum(map(xs, x => x * x))
lo = minimum(xs)
hi = maximum(xs)
output s, squares, lo, hi

# kernels 1
# given xs = [3, -1, 4]
# expect s = 6
# expect squares = 26
# expect lo = -1
# expect hi = 4
