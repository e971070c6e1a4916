# Tuples add leaf by leaf. A 16-bit float among them still accumulates in f32.
input n: i64
input k: (f16, (i32, f32))
total = sum(fill([n], k + (0, (1, 0.25))))
output total

# given n = 5000
# given k = [1, [2, 0.25]]
# expect total = [5000, [15000, 2500]]
# given n = 0
# expect total = [0, [0, 0]]
