# sweep at n=900001,37000001
# An operator that does not commute.
input bytes: u8[n]
hash = fold1(map(bytes, b => (u32(31), u32(b))), (a, b) => (a.0 * b.0, a.1 * b.0 + b.1))
output hash
