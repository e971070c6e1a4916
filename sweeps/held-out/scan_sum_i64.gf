input counts: i64[n]
offsets = prescanl(counts, 0, add)
output offsets
