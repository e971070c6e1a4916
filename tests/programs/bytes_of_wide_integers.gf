# A byte that is cut from a 64-bit element wraps round in its own type. Segments down columns load those one by one.
input xs: i64[r, c]
input offsets: i64[m]
less = fold_seg(map(xs, x => f32(i8(-3) - i8(x))), offsets, 0, add, 0)
size = fold_seg(map(xs, x => f32(abs(i8(x)))), offsets, 0, add, 0)
most = fold_seg(map(xs, x => i32(max(i8(x), i8(u8(i32(x))) + 8))), offsets, 0, add, 0)
output less, size, most

# given xs = [[4660, 127], [-4294967168, 1099511627901]]
# given offsets = [0, 1, 2]
# expect less = [[-55.0, 126.0], [125.0, -128.0]]
# expect size = [[52.0, 127.0], [-128.0, 125.0]]
# expect most = [[60, 127], [-120, 125]]
