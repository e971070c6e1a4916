# sweep at n=20000,700000,30000001
input ps: f64[n]
entropy = fold(map(ps, p => -p * log(p)), 0, add)
output entropy
