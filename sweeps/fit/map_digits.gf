# sweep at n=77777,2300000,25000000
# A loop whose rounds depend on the element.
input xs: f32[n]
steps = map(xs, x => loop((x, 0), ((v, k)) => v < 1 && k < 100, ((v, k)) => (v * 1.05 + 0.001, k + 1)).1)
output steps
