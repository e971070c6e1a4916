# sweep at rows=1100 cols=1500
# sweep at rows=4300 cols=4900
input u: f64[rows, cols]
next = stencil_wrap(u, [1, 1], (_, n, _, w, c, e, _, s, _) => c + 0.1 * (n + s + w + e - 4 * c))
output next
