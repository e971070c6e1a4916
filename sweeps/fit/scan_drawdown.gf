input prices: f32[n]
falls = map(scanl1(prices, max), prices, (p, x) => (p - x) / p)
output falls
