input at: i64[n]
input xs: i32[n]
counts = histogram(at, 4)
placed = scatter(fill([2, 2], i32(-1)), map(at, i => (i / 2, i % 2)), map(at, i => i32(i) * 10))
largest = permute(fill([4], i32(0)), at, xs, max)
latest = scatter(fill([4], i32(0)), at, xs)
output counts, placed, largest, latest

# given at = [3, 0, 3, 1]
# given xs = [5, 6, 7, -8]
# expect counts = [1, 1, 0, 2]
# expect placed = [[0, 10], [-1, 30]]
# expect largest = [6, 0, 0, 7]
# expect latest = [6, -8, 0, 7]
# given at = [3, 0, 4, 1]
# error index out of range
# given at = [2, 2, 2, 2]
# expect counts = [0, 0, 4, 0]
# expect latest = [0, 0, -8, 0]
