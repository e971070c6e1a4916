# sweep at n=400 m=900 words=100
# sweep at n=3000 m=3500 words=48
input a: u32[n, words]
input b: u32[m, words]
distances = sum(generate([n, m, words], (i, j, k) => popcount(a[i, k] ^ b[j, k])))
output distances
