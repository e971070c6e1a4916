# No loop here would end for an x of 0, or from the substitute for a value that has a fault.
input xs: i64[n]
input table: i64[m]
input which: i64
y = map(xs, x =>
  let l = loop(x, v => v != 1, v => v / 2) in
  which == 0 ? l + 6 / x :
  which == 1 ? (table[x - 1] == 0 ? l : 0) :
  which == 2 ? loop(table[x - 1], v => v != 1, v => v / 2) :
  loop(loop(x, i => i < 2, i => i + table[i]), i => i != 1, i => i + table[i]))
output y

# given table = [1, 1, 1, 1]
# given xs = [2, 3]
# given which = 0
# expect y = [4, 3]
# given which = 2
# expect y = [1, 1]
# given xs = [2, 0]
# given which = 0
# error line 7: map: integer division by zero
# given which = 1
# error line 5: map: index out of range: the index is -1 and the extent is 4
# given which = 2
# error map: index out of range: the index is -1 and the extent is 4
# given which = 3
# error line 10: map: index out of range: the index is 4 and the extent is 4
# given xs = [-7]
# error line 10: map: index out of range: the index is -7 and the extent is 4
