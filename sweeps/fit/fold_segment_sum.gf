# sweep at n=20000,300000,5000000,100000000
# The maximum segment sum: (best, best prefix, best suffix, total). The operator does not commute.
input xs: i32[n]
parts = map(xs, x => let v = 2 * x - 101 in let m = max(v, 0) in (m, m, m, v))
whole = fold1(parts, ((b1, p1, s1, t1), (b2, p2, s2, t2)) =>
                (max(max(b1, b2), s1 + p2), max(p1, t1 + p2), max(s2, s1 + t2), t1 + t2))
best = whole.0
output best
