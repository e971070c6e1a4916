# Each inner loop would never end for an x below 1.
input xs: i64[n]
guarded = map(xs, x => loop(0, i => i < 3, i => i + (i < x ? loop(x, v => v != 1, v => v / 2) : 1)))
unentered = map(xs, x => loop(0, i => i < x, i => i + loop(x, v => v != 1, v => v / 2)))
sized = cond(n > 0, iota(loop(n, v => v != 1, v => v / 2)), xs)
raised, rounds = while([xs, 0], (v, t) => t < n, (v, t) => [map(v, x => x + maximum(xs)), t + 1])
output guarded, unentered, sized, raised

# given xs = [3, -1, 2, 0]
# expect guarded = [3, 3, 3, 3]
# expect unentered = [3, 0, 2, 0]
# expect sized = [0]
# expect raised = [15, 11, 14, 12]
# given xs = []
# expect sized = []
# expect raised = []
