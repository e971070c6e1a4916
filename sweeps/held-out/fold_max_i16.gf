# sweep at n=77777,2300000,41000003
input samples: i16[n]
peak = fold(map(samples, abs), 0, max)
output peak
