# Uses each skeleton. It is compiled for every generation of GPU, and by the oldest NVRTC.
input m: f32[r, c]
input image: u8[r, c]
input at: i64[k]
input halves: (f16, bf16)[h]
sums = sum(m)
parts = fold_seg(sums, at, 0, add)
running = scanr1_seg(sums, at, max)
counts = histogram(at, 9)
products = permute(sums, map(sums, x => i64(x)), sums, mul)
least = compute(map(scanr1(map(halves, p => p.1), min), x => sqrt(x)))
most = maximum(compute(map(least, x => f16(x))))
kept = filter(at, i => i > 3)
turned = transpose(image)
down = sum(m, 0)
along = scanl1(m, max, 0)
gram = sum(generate([c, c, r], (i, j, k) => m[k, i] * m[k, j]))
scaled = map(along, replicate(maximum(along), c, 1), quot)
output turned, down, along, gram, scaled, parts, running, counts, products, most, kept
