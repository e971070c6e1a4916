# sweep at n=88888,3100000,19000001
# Euclid's algorithm, whose rounds depend on the element.
input xs: i32[n]
common = generate([n], i => loop((i32(i) + 1, xs[i] * 7919), ((_, b)) => b != 0, ((a, b)) => (b, a % b)).0)
output common
