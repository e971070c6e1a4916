# Only a run can tell which axes of `a` repeat.
input m: i32[rows, cols]
input a: i32[p, q]
input v: i32[rows]
added = map(m, broadcast(a, [rows, cols]), broadcast(reshape(v, [rows, 1]), [rows, cols]), (x, y, z) => x + y + z)
output added

# kernels 1
# given m = [[1, 2, 3], [4, 5, 6]]
# given v = [100, 200]
# given a = [[10, 20, 30]]
# expect added = [[111, 122, 133], [214, 225, 236]]
# given a = [[10], [20]]
# expect added = [[111, 112, 113], [224, 225, 226]]
# given a = [[10]]
# expect added = [[111, 112, 113], [214, 215, 216]]
# given a = [[10, 20, 30], [40, 50, 60]]
# expect added = [[111, 122, 133], [244, 255, 266]]
# given a = [[10, 20, 30, 40]]
# error broadcast: the arrays have different shapes
# given a = [[10, 20]]
# error broadcast: the arrays have different shapes
