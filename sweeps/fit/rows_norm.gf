# sweep at rows=4000000 cols=6
# sweep at rows=70000 cols=200
# sweep at rows=1500 cols=5000
input a: f32[rows, cols]
norms = map(sum(map(a, x => x * x)), s => sqrt(s))
output norms
