# sweep at n=77777,2300000,41000003
input keys: u64[n]
hashes = map(keys, k => let a = (k ^ (k >> 33)) * 0xff51afd7ed558ccd in a ^ (a >> 33))
output hashes
