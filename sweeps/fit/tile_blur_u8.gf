# sweep at rows=1080 cols=1920
# sweep at rows=8000 cols=8192
# A 5 x 5 binomial blur, with zeros beyond the edges.
input image: u8[rows, cols]
blurred = stencil_constant(image, [2, 2], 0,
  (a0, a1, a2, a3, a4,
   b0, b1, b2, b3, b4,
   c0, c1, c2, c3, c4,
   d0, d1, d2, d3, d4,
   e0, e1, e2, e3, e4) =>
    let a = i32(a0) + 4 * i32(a1) + 6 * i32(a2) + 4 * i32(a3) + i32(a4) in
    let b = i32(b0) + 4 * i32(b1) + 6 * i32(b2) + 4 * i32(b3) + i32(b4) in
    let c = i32(c0) + 4 * i32(c1) + 6 * i32(c2) + 4 * i32(c3) + i32(c4) in
    let d = i32(d0) + 4 * i32(d1) + 6 * i32(d2) + 4 * i32(d3) + i32(d4) in
    let e = i32(e0) + 4 * i32(e1) + 6 * i32(e2) + 4 * i32(e3) + i32(e4) in
    u8((a + 4 * b + 6 * c + 4 * d + e + 128) >> 8))
output blurred
