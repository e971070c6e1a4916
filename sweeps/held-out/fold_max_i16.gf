input samples: i16[n]
peak = fold(map(samples, abs), 0, max)
output peak
