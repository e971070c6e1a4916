# sweep at rows=2100 cols=1400
# sweep at rows=9000 cols=6000
input image: i16[rows, cols]
grown = stencil_constant(image, [1, 1], 0, (_, n, _, w, x, e, _, s, _) => max(max(max(n, s), max(w, e)), x))
output grown
