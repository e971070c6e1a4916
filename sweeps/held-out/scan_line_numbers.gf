# sweep at n=77777,2300000,41000003
input text: u8[n]
lines = scanl1(map(text, c => u32(c == 10)), add)
output lines
