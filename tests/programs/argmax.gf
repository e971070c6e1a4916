input xs: f32[n]
best = fold(generate([n], i => (xs[i], i)), (-inf, -1),
            (a, b) => b.0 > a.0 ? b : a)
output best

# kernels 1
# given xs = [1, 7, 3, 7]
# expect best = [7, 1]
# given xs = []
# expect best = ["-inf", -1]
