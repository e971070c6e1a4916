# sweep at n=150001,6100000,41000003
input keys: i16[n]
input weights: i32[n]
totals = permute(fill([101], i32(0)), keys, weights, add)
output totals
