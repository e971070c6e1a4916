# sweep at n=230001,11000003
# A cube root, to a tolerance that some elements reach sooner.
input xs: f32[n]
roots = map(xs, x => loop((f32(0), f32(1)), ((low, high)) => high - low > x * 0.001 + 1e-6,
  ((low, high)) => let m = (low + high) / 2 in m * m * m < x ? (m, high) : (low, m)).0)
output roots
