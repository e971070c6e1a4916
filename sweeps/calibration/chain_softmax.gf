# sweep at rows=5000 cols=100
# sweep at rows=524288 cols=128
# sweep at rows=67000 cols=1000
# sweep at rows=16384 cols=4096
# sweep at rows=24 cols=20000
# sweep at rows=512 cols=131072
input logits: f32[rows, cols]
powers = map(logits, replicate(maximum(logits), cols, 1), (x, top) => exp(x - top))
shares = map(powers, replicate(sum(powers), cols, 1), (p, total) => p / total)
output shares
