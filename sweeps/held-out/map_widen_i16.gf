# sweep at n=9000,900001,55000000
input samples: i16[n]
levels = map(samples, s => f32(s) * 0x1p-15)
output levels
