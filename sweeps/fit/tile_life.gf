# sweep at rows=1500 cols=2000
# sweep at rows=8192 cols=8192
# One step of Conway's Life on a torus.
input board: u8[rows, cols]
next = stencil_wrap(board, [1, 1], (nw, n, ne, w, self, e, sw, s, se) =>
  let around = nw + n + ne + w + e + sw + s + se in
  u8(around == 3 || (around == 2 && self == 1)))
output next
