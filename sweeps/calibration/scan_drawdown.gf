# sweep at n=50000,1500001,70000001
input prices: f32[n]
falls = map(scanl1(prices, max), prices, (p, x) => (p - x) / p)
output falls
