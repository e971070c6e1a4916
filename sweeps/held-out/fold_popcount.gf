# sweep at n=150001,6100000,25000000
input words: u32[n]
ones = fold(map(words, popcount), 0, add)
output ones
