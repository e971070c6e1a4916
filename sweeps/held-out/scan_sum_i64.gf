# sweep at n=77777,2300000,41000003
input counts: i64[n]
offsets = prescanl(counts, 0, add)
output offsets
