input xs: i64[n]
input k: i64
steps = map(xs, x => x < 1 ? -1 :
  loop((x, 0), s => s.0 != 1, ((v, t)) => (v % 2 == 0 ? v / k : 3 * v + 1, t + 1)).1)
triangles = map(xs, x => loop((0, 0), s => s.0 < min(x, 4),
  s => (s.0 + 1, s.1 + loop(0, j => j <= s.0, j => j + 1))).1)
output steps, triangles

# kernels 1
# given xs = [1, 6, 27, 0]
# given k = 2
# expect steps = [0, 8, 111, -1]
# expect triangles = [1, 10, 10, 0]
# given k = 0
# error map: integer division by zero
