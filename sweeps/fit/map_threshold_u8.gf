input pixels: u8[n]
mask = map(pixels, p => p > 50 ? p : 0)
output mask
