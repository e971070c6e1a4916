input xs: i64[n]
largest = maximum(filter(xs, x => x > 100))
steps = map(xs, x => loop((largest, x), s => s.0 != 1, s => (s.0 / 2, s.1 + 1)).1)
output steps

# kernels 3
# given xs = [1, 2]
# error maximum: there is nothing to fold
# given xs = [128, 2]
# expect steps = [135, 9]
