# sweep at n=50000,1500001,20000001
# A loop of 12 rounds for every element.
input xs: f64[n]
roots = map(xs, x => loop((x, 0), ((_, k)) => k < 12, ((r, k)) => (0.5 * (r + x / r), k + 1)).0)
output roots
