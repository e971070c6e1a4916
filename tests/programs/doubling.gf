input xs: i32[n]
input limit: i32
grown, rounds = while([xs, 0], (v, t) => sum(v) < limit, (v, t) => [scanl1(v, add), t + 1])
chosen = cond(rounds > 0, map(grown, x => x / i32(rounds)), reverse(xs))
output grown, rounds, chosen

# given xs = [1, 1, 1]
# given limit = 10
# expect grown = [1, 3, 6]
# expect rounds = 2
# expect chosen = [0, 1, 3]
# given xs = [4, 5, 6]
# expect rounds = 0
# expect grown = [4, 5, 6]
# expect chosen = [6, 5, 4]
