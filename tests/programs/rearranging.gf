input m: i32[rows, cols]
input start: i64
turned = transpose(m)
flipped = reverse(m, 0)
window = slice(m, start, 2)
column = pick(m, 1)
wide = concatenate(m, window)
tall = concatenate(m, flipped, 0)
flat = reshape(turned, [rows * cols])
copies = replicate(column, 2, 1)
diagonal = backpermute(m, [rows], i => (i, i))
chosen = gather(flat, map(iota(3), i => 5 - 2 * i))
output turned, flipped, window, column, wide, tall, flat, copies, diagonal, chosen

# given m = [[1, 2, 3], [4, 5, 6]]
# given start = 1
# expect turned = [[1, 4], [2, 5], [3, 6]]
# expect flipped = [[4, 5, 6], [1, 2, 3]]
# expect window = [[2, 3], [5, 6]]
# expect column = [2, 5]
# expect wide = [[1, 2, 3, 2, 3], [4, 5, 6, 5, 6]]
# expect tall = [[1, 2, 3], [4, 5, 6], [4, 5, 6], [1, 2, 3]]
# expect flat = [1, 4, 2, 5, 3, 6]
# expect copies = [[2, 2], [5, 5]]
# expect diagonal = [1, 5]
# expect chosen = [6, 5, 4]
# given start = 2
# error slice: index out of range
# given start = 0
# expect window = [[1, 2], [4, 5]]
