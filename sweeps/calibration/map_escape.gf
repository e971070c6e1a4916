# sweep at n=30000,700000,20000001
# A loop of up to 64 rounds, as the element decides.
input xs: f32[n]
rounds = map(xs, x => loop((f32(0), 0), ((z, k)) => z < 2 && k < 64, ((z, k)) => (z * z + 0.5 * x, k + 1)).1)
output rounds
