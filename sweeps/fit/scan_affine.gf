# sweep at n=20000,300000,5000000,70000001
# Composes the maps x -> a x + b, which do not commute.
input steps: (f32, f32)[n]
maps = scanl1(steps, ((a, b), (c, d)) => (a * c, b * c + d))
output maps
