input sizes: i64[n]
input keys: u64[m]
copies = expand(sizes, x => x, (x, i) => i)
counts = histogram(keys, 2)
output copies, counts

# given sizes = [4611686018427387904, 4611686018427387904, 4611686018427387904, 4611686018427387904]
# given keys = [1]
# error beyond the limit
# given sizes = [2]
# expect copies = [0, 1]
# expect counts = [0, 1]
# given keys = [18446744073709551615]
# error histogram: index out of range
