# sweep at n=700001,21000000 m=1300
input us: f32[n]
input vs: f32[n]
input image: f32[m, m]
shades = map(us, vs, (u, v) =>
  let i = min(i64(u * f32(m - 1)), m - 2) in
  let j = min(i64(v * f32(m - 1)), m - 2) in
  0.25 * (image[i, j] + image[i, j + 1] + image[i + 1, j] + image[i + 1, j + 1]))
output shades
