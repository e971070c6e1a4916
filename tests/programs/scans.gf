# A sum with a seed that is not neutral, in every form.
input xs: i16[n]
full = scanl(xs, 10, add)
before, total = scanl_total(xs, 10, add)
after = postscanr(xs, 10, add)
rest = scanr_total(xs, 10, add).0
output full, before, total
output after, rest

# kernels 2
# given xs = [1, 2, 3]
# expect full = [10, 11, 13, 16]
# expect before = [10, 11, 13]
# expect total = 16
# expect after = [16, 15, 13]
# expect rest = [15, 13, 10]
# given xs = []
# expect full = [10]
# expect total = 10
