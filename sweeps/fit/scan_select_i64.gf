# sweep at n=450001,19000001
input xs: i64[n]
rare = filter(xs, x => x % 11 == 0)
output rare
