# sweep at rows=21000 cols=4400
# sweep at rows=9000 cols=6144
# Computes in f32, and rounds once.
input logits: f16[rows, cols]
wide   = map(logits, x => f32(x))
powers = map(wide, replicate(maximum(wide), cols, 1), (x, top) => exp(x - top))
shares = map(powers, replicate(sum(powers), cols, 1), (p, total) => f16(p / total))
output shares
