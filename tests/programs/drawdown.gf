input prices: f32[n]
peak  = scanl1(prices, (a, b) => max(a, b))
fall  = map(peak, prices, (p, x) => (p - x) / p)
worst = fold(fall, 0.0, (a, b) => max(a, b))
output worst

# kernels 1
# given prices = [100, 120, 90, 160, 100]
# expect worst = 0.375
# given prices = []
# expect worst = 0
# given prices = [3, "nan", 1]
# expect worst = "nan"
