# sweep at rows=1080 cols=1920
# sweep at rows=6000 cols=5000
# A 5 x 5 binomial blur, which repeats the edges.
input image: f16[rows, cols]
blurred = stencil_clamp(image, [2, 2],
  (a0, a1, a2, a3, a4,
   b0, b1, b2, b3, b4,
   c0, c1, c2, c3, c4,
   d0, d1, d2, d3, d4,
   e0, e1, e2, e3, e4) =>
    let a = f32(a0) + 4 * f32(a1) + 6 * f32(a2) + 4 * f32(a3) + f32(a4) in
    let b = f32(b0) + 4 * f32(b1) + 6 * f32(b2) + 4 * f32(b3) + f32(b4) in
    let c = f32(c0) + 4 * f32(c1) + 6 * f32(c2) + 4 * f32(c3) + f32(c4) in
    let d = f32(d0) + 4 * f32(d1) + 6 * f32(d2) + 4 * f32(d3) + f32(d4) in
    let e = f32(e0) + 4 * f32(e1) + 6 * f32(e2) + 4 * f32(e3) + f32(e4) in
    f16((a + 4 * b + 6 * c + 4 * d + e) * (1 / 256)))
output blurred
