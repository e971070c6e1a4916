input m: f32[rows, cols]
s = sum(m)
p = product(m)
lo = minimum(m)
hi = maximum(m)
at_lo = argmin(m)
at_hi = argmax(m)
positive = map(m, x => x > 0.0)
each = all(positive)
some = any(positive)
output s, p, lo, hi, at_lo, at_hi, each, some

# given m = [[2, 5, 5, 1], [-1, -3, -3, 0], [-2, 1, 1, 1]]
# expect s = [13, -7, 1]
# expect p = [50, -0.0, -2]
# expect lo = [1, -3, -2]
# expect hi = [5, 0, 1]
# expect at_lo = [3, 1, 0]
# expect at_hi = [1, 3, 1]
# expect each = [true, false, false]
# expect some = [true, false, true]
# given m = [[], []]
# error nothing to fold
