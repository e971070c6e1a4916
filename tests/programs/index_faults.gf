input xs: i32[n]
input grid: i32[rows, cols]
input is: i64[a]
input js: i64[b]
input ps: (i64, i64)[c]
input start: i64
input shift: i64
first = gather(xs, is)
second = gather(xs, js)
part = slice(grid, start, 2, 0)
moved = backpermute(grid, [rows, 1], (i, j) => (i, j + shift))
scattered = permute(grid, ps, map(ps, p => i32(1)), (new, old) => new + old)
output first, second, part, moved, scattered

# given xs = [10, 20, 30]
# given grid = [[1, 2, 3], [4, 5, 6]]
# given is = [2]
# given js = [0]
# given ps = [[1, 2], [-1, 9]]
# given start = 0
# given shift = 2
# expect moved = [[3], [6]]
# expect scattered = [[1, 2, 3], [4, 5, 7]]
# given is = [0, 9000000000, 1]
# error line 8: gather: index out of range: the index is 9000000000 and the extent is 3
# given is = [0]
# given js = [-2]
# error line 9: gather: index out of range: the index is -2 and the extent is 3
# given js = []
# given start = 1
# error line 10: slice: index out of range: on axis 0, the index is 2 and the extent is 2
# given start = 0
# given shift = 5
# error line 11: backpermute: index out of range: on axis 1, the index is 5 and the extent is 3
# given shift = 0
# given ps = [[-1, 9], [1, 3]]
# error line 12: permute: index out of range: on axis 1, the index is 3 and the extent is 3
