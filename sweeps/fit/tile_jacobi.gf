# sweep at rows=700 cols=900
# sweep at rows=2048 cols=2048
# sweep at rows=8192 cols=8192
# sweep at rows=100000 cols=101
# One 5-point step, with zeros beyond the edges.
input u: f32[rows, cols]
next = stencil_constant(u, [1, 1], 0, (_, n, _, w, _, e, _, s, _) => 0.25 * (n + s + w + e))
output next
