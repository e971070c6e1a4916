# sweep at rows=300000 cols=40
# sweep at rows=30000 cols=3000
# Computes in f32, and rounds once.
input logits: bf16[rows, cols]
wide   = map(logits, x => f32(x))
powers = map(wide, replicate(maximum(wide), cols, 1), (x, top) => exp(x - top))
shares = map(powers, replicate(sum(powers), cols, 1), (p, total) => bf16(p / total))
output shares
