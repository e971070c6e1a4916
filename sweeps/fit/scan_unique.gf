# sweep at n=2^26
# The vector is sorted already, as the peers take it to be.
input sorted: i32[n]
distinct = compact(sorted, generate([n], i => (i == 0) | (sorted[i] != sorted[max(i - 1, 0)])))
output distinct
