# sweep at n=150001,6100000,25000000
# 32-byte elements: the box around some boxes.
input boxes: (i64, i64, i64, i64)[n]
bounds = fold1(boxes, (a, b) => (min(a.0, b.0), min(a.1, b.1), max(a.2, b.2), max(a.3, b.3)))
output bounds
