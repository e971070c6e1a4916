# sweep at n=700000,67000001
# A central difference of the sixth order, with zeros beyond the ends.
input x: f32[n]
slope = stencil_constant(x, [3], 0, (a, b, c, _, e, f, g) => (45 * (e - c) - 9 * (f - b) + (g - a)) * (1 / 60))
output slope
