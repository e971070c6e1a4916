input xs: i32[n]
total = sum(compute(map(xs, x => x + 1)))
output total

# kernels 2
# given xs = [1, 2]
# expect total = 5
