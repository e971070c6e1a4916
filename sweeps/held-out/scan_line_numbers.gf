input text: u8[n]
lines = scanl1(map(text, c => u32(c == 10)), add)
output lines
