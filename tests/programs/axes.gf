# Folds, scans and reductions along other axes than the last.
input m: i32[rows, cols]
input cube: i32[a, b, c]
sums = sum(m, 0)
best = argmax(m, 0)
running = scanl1(m, add, 0)
latest = fold(cube, 0, (x, y) => y, -2)
backwards = scanr(cube, 0, add, 0)
output sums, best, running, latest, backwards

# given m = [[1, 9, 3], [4, 5, 3]]
# given cube = [[[1, 2], [3, 4], [5, 6]], [[10, 20], [30, 40], [50, 60]]]
# expect sums = [5, 14, 6]
# expect best = [1, 0, 0]
# expect running = [[1, 9, 3], [5, 14, 6]]
# expect latest = [[5, 6], [50, 60]]
# expect backwards = [[[11, 22], [33, 44], [55, 66]], [[10, 20], [30, 40], [50, 60]], [[0, 0], [0, 0], [0, 0]]]
