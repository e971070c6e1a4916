# sweep at rows=2500000 cols=4
# sweep at rows=150000 cols=160
# sweep at rows=400 cols=2500
input ps: f32[rows, cols]
entropies = sum(map(ps, p => -p * log(p)))
output entropies
