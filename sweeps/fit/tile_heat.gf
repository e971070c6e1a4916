# sweep at slabs=70 rows=100 cols=120
# sweep at slabs=401 rows=403 cols=405
# One 7-point step, with zeros beyond the faces.
input u: f32[slabs, rows, cols]
next = stencil_constant(u, [1, 1, 1], 0,
  (_, _, _, _, below, _, _, _, _,
   _, n, _, w, self, e, _, s, _,
   _, _, _, _, above, _, _, _, _) => 0.4 * self + 0.1 * (below + n + w + e + s + above))
output next
