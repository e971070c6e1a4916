input x: f32[n]
peak = maximum(scanl1(x, add))
output peak
