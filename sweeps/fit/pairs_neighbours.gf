# sweep at n=4100 m=5200
# sweep at n=52000 m=3100
input xs: (f32, f32)[n]
input ys: (f32, f32)[m]
near = sum(generate([n, m], (i, j) =>
  let dx = xs[i].0 - ys[j].0 in let dy = xs[i].1 - ys[j].1 in i32(dx * dx + dy * dy < 0.01)))
output near
