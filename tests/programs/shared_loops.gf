# `loop(x, v => v != 1, v => v / 2)` would never end for an x below 1.
input xs: i64[n]
two_guards = map(xs, x => let l = loop(x, v => v != 1, v => v / 2) in (x > 0 ? l : 0) + (x > 5 ? l : 0))
written_twice = map(xs, x =>
  x > 100 ? loop(x, v => v != 1, v => v / 2) + 1 : x > 0 ? loop(x, v => v != 1, v => v / 2) : 0)
in_a_step = map(xs, x => let l = loop(x, v => v != 1, v => v / 2) in loop(0, i => i < x, i => i + l))
in_a_late_round = map(xs, x =>
  let l = loop(x, v => v != 1, v => v / 2) in loop(0, i => i < x + 2, i => i + (i < 2 ? 1 : l)))
in_a_condition = map(xs, x =>
  let l = loop(x, v => v != 1, v => v / 2) in loop(x, i => i > 0 && i > l, i => i - 1))
fields = map(xs, x => let l = loop(x, v => v != 1, v => v / 2) in (x > 0 ? l : 7, x < 4 ? 9 : l))
one_field = map(xs, x => let t = (x >= 0 ? (x, loop(x, v => v != 1, v => v / 2)) : (0, 0)) in x > 0 ? t.1 : t.0)
logic = map(xs, x => let b = loop(x, v => v != 1, v => v / 2) == 1 in (x > 0 && b) != (x < 4 || !b))
as_its_own_guard = map(xs, x => let l = loop(x, v => v != 1, v => v / 2) in (x > 0 && l > 0) ? l + 1 : 0)
output two_guards, written_twice, in_a_step, in_a_late_round, in_a_condition, fields, one_field, logic
output as_its_own_guard

# given xs = [8, 0, 3]
# expect two_guards = [2, 0, 1]
# expect written_twice = [1, 0, 1]
# expect in_a_step = [8, 0, 3]
# expect in_a_late_round = [10, 2, 5]
# expect in_a_condition = [1, 0, 1]
# expect fields = [[1, 1], [7, 9], [1, 9]]
# expect one_field = [1, 0, 1]
# expect logic = [true, true, false]
# expect as_its_own_guard = [2, 0, 2]
