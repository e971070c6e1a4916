# sweep at n=300000,9000001,200000000
input text: u8[n]
lines = fold(map(text, c => u32(c == 10)), 0, add)
output lines
