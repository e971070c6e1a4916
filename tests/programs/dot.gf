version 1
input xs: f64[n]
input ys: f64[n]
dot = fold(map(xs, ys, mul), 0, add)
mean = dot / f64(n)
output dot, mean

# kernels 1
# given xs = [1, 2, 3, 4]
# given ys = [0.5, 0.5, 2, -1]
# expect dot = 3.5
# expect mean = 0.875
# given ys = [1]
# error input ys: expected f64[4]
