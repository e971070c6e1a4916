input words: u32[n]
ones = fold(map(words, popcount), 0, add)
output ones
