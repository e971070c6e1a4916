# sweep at n=300000,9000001,200000000
input pixels: u8[n]
mask = map(pixels, p => p > 50 ? p : 0)
output mask
