# sweep at n=3000,16384,40000
# The softened pull of all bodies on each.
option fast_math
input x: f32[n]
input y: f32[n]
input z: f32[n]
input mass: f32[n]
pulls = generate([n, n], (i, j) =>
  let (dx, dy, dz) = (x[j] - x[i], y[j] - y[i], z[j] - z[i]) in
  let r = rsqrt(dx * dx + dy * dy + dz * dz + 1e-3) in
  let s = mass[j] * r * r * r in
  (dx * s, dy * s, dz * s))
ax, ay, az = unzip(fold(pulls, (0, 0, 0), (a, b) => (a.0 + b.0, a.1 + b.1, a.2 + b.2)))
output ax, ay, az
