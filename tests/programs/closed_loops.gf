# Loops that no element bears on. Each would never end for a k of 0.
input xs: i64[n]
input k: i64
l = loop((k, 0), s => s.0 != 1, s => (s.0 / 2, s.1 + 1)).1
never = loop(0, v => v != 1, v => v / 2)
guarded = map(xs, x => x > 100 ? never : x > 5 ? l : x > 4 ? l + 1 : x)
seeded = fold(xs, k > 0 ? l : k < 0 ? never : 0, (a, b) => a + b)
sized = reverse(iota(k > 0 ? l : k < 0 ? l + never : 1))
output guarded, seeded, sized

# given xs = [8, 5, 3]
# given k = 8
# expect guarded = [3, 4, 3]
# expect seeded = 19
# expect sized = [2, 1, 0]
# given xs = [1, 2]
# given k = 0
# expect guarded = [1, 2]
# expect seeded = 3
# expect sized = [0]
