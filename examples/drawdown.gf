# Largest fall from a running peak.
input prices: f32[n]

peak  = scanl1(prices, (a, b) => max(a, b))
fall  = map(peak, prices, (p, x) => (p - x) / p)
worst = fold(fall, 0.0, (a, b) => max(a, b))

output worst
