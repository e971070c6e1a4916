# sweep at rows=720 cols=1280
# sweep at rows=5000 cols=7000
input image: f32[rows, cols]
edges = stencil_clamp(image, [1, 1], (a, b, c, d, _, f, g, h, i) =>
  abs(c + 2 * f + i - a - 2 * d - g) + abs(g + 2 * h + i - a - 2 * b - c))
output edges
