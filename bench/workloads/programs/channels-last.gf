# Scales and rectifies a batch of images, and turns NCHW into NHWC.
input x: f32[batch, channels, rows, cols]
y = transpose(map(x, v => max(v * 2 - 1, 0)), [0, 2, 3, 1])
output y
