# sweep at n=30000,9000001
input xs: i32[n]
longest = maximum(map(xs, x => loop((x, 0), ((v, _)) => v > 1, ((v, k)) => (v % 2 == 0 ? v / 2 : 3 * v + 1, k + 1)).1))
output longest
