# Sums and products of 16-bit floats accumulate in f32, and round once.
input xs: f16[n]
input count: i64
ones = fill([count], f16(1))
total = sum(ones)
last = scanl1(ones, add)[count - 1]
rows = sum(fill([2, 16384], bf16(1)))
cancelled = fold1(xs, (a, b) => b + a)
multiplied = product(generate([4], i => i < 2 ? f16(1024) : f16(0x1p-10)))
pair = fold(zip(xs, xs), (0, 0), ((a, p), (b, q)) => (max(a, b), p + q))
_, by_key = reduce_by_key(fill([n], 0), xs, add)
output total, last, rows, cancelled, multiplied, pair, by_key

# given count = 10000
# given xs = [24576, 24576, 24576, 24576, 24576, 24576, 24576, 24576, -24576, -24576, -24576, -24576, -24576, -24576, -24576, -24576]
# expect total = 10000
# expect last = 10000
# expect rows = [16384, 16384]
# expect cancelled = 0
# expect multiplied = 1
# expect pair = [24576, 0]
# expect by_key = [0]
