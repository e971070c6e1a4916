# What own_sum.cu takes, and what it must give.
input xs: u32[n]
total = fold(xs, 0, add)
output total
