input ps: f64[n]
entropy = fold(map(ps, p => -p * log(p)), 0, add)
output entropy
