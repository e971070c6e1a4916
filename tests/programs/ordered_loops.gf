# Only the data tells which loop must run first, or whether an inner one needs one from outside.
input ps: (i64, i64, bool)[n]
either_first = map(ps, p => let (x, y, first) = p in
  let a = loop((x, 0), s => s.0 != 1, s => (s.0 / 2, s.1 + 1)).1 in
  let b = loop((y, 0), s => s.0 != 1, s => (s.0 / 2, s.1 + 1)).1 in
  first ? (a > 1 ? b : -1) : (b > 1 ? a : -2))
nested = map(ps, p => let (x, y, first) = p in
  let a = loop((x, 0), s => s.0 != 1, s => (s.0 / 2, s.1 + 1)).1 in
  let b = loop((y, 0), s => s.0 != 1, s => (s.0 / 2, s.1 + a)).1 in
  loop((0, 0), s => s.0 < 3, s =>
    let c = loop((s.0, 0), t => t.0 != 1, t => (t.0 / 2, t.1 + (y > 0 && x > 0 ? b : 100))).1 in
    (s.0 + 1, s.1 + (s.0 > 0 ? c : 0) + (s.0 > 1 ? c : 0))).1)
output either_first, nested

# given ps = [[8, 4, true], [2, 0, true], [8, 4, false], [0, 2, false]]
# expect either_first = [2, -1, 3, -2]
# expect nested = [12, 200, 12, 200]
