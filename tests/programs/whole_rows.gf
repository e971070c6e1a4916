# An index with fewer components than the array has axes stands for a whole row.
input m: i32[rows, cols]
input from: i32[j]
input to: i32[k]
input values: i32[count, width]
picked = gather(m, from)
added = permute(m, to, values, add)
output picked, added

# kernels 3
# given m = [[1, 2], [3, 4], [5, 6]]
# given from = [2, 0, 2]
# given to = [1, -1, 1, 0]
# given values = [[10, 20], [30, 40], [50, 60], [70, 80]]
# expect picked = [[5, 6], [1, 2], [5, 6]]
# expect added = [[71, 82], [63, 84], [5, 6]]
# given to = [1, -1, 3, 0]
# error permute: index out of range: on axis 0, the index is 3
# given to = [1, 0, 2]
# error permute: the arrays have different shapes
# given values = [[1, 2, 3], [4, 5, 6], [7, 8, 9]]
# error permute: the arrays have different shapes
# given values = [[1, 2], [4, 5], [7, 8]]
# given from = [-1]
# error gather: index out of range: on axis 0, the index is -1
