# sweep at n=77777,2300000,25000000
# A loop whose rounds depend on the element.
input xs: f32[n]
steps = map(xs, x => loop((x * x * x, 0), ((v, k)) => v < 0.9 && k < 48, ((v, k)) => (v + v * (1 - v) * 0.3, k + 1)).1)
output steps
