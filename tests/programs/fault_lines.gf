input xs: i64[n]
input is: i64[m]
input k: i64
ratio = 12 / k
kept = filter(xs, x => x > 0)
picked = map(is, i =>
  (i > 100 ? xs[i - 100] : 0) +
  (i > 100 ? 0 : kept[i]))
output ratio, picked

# given xs = [5, -1, 7]
# given is = [1, 102]
# given k = 4
# expect ratio = 3
# expect picked = [7, 7]
# given is = [0, 2]
# error line 8: map: index out of range: the index is 2 and the extent is 2
# given is = [0, 104]
# error line 7: map: index out of range: the index is 4 and the extent is 3
# given is = [0]
# given k = 0
# error line 4: scalar: integer division by zero
