input keys: i32[n]
input xs: i64[n]
even, odd = partition(xs, x => x % 2 == 0)
runs, sums = reduce_by_key(keys, xs, add)
ranges = expand(xs, x => x, (x, i) => 10 * x + i)
left, right = unzip(filter(zip(keys, xs), p => p.0 > 1))
flagged = count(map(keys, k => k == 1))
output even, odd, runs, sums, ranges, left, right, flagged

# given keys = [1, 1, 2, 1, 3]
# given xs = [2, 0, 1, -3, 3]
# expect even = [2, 0]
# expect odd = [1, -3, 3]
# expect runs = [1, 2, 1, 3]
# expect sums = [2, 1, -3, 3]
# expect ranges = [20, 21, 10, 30, 31, 32]
# expect left = [2, 3]
# expect right = [1, 3]
# expect flagged = 3
