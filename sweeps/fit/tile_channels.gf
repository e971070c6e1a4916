# sweep at batch=64 channels=64 rows=128 cols=128
# sweep at batch=8 channels=48 rows=55 cols=55
# Scales and rectifies a batch of images, and turns NCHW into NHWC.
input x: f32[batch, channels, rows, cols]
y = transpose(map(x, v => max(v * 2 - 1, 0)), [0, 2, 3, 1])
output y
