input table: u8[rows, cols]
input picks: (i64, i64)[n]
input k: u8
picked = map(picks, (p) => let (i, j) = p in k == 0 ? 255 : table[i, j] / k)
output picked

# kernels 1
# given table = [[10, 20, 30], [40, 50, 60]]
# given picks = [[1, 2], [0, 0]]
# given k = 10
# expect picked = [6, 1]
# given picks = [[0, 3]]
# error map: index out of range
# given k = 0
# expect picked = [255]
