input a: f32[slabs, rows, cols]
places = argmax(transpose(a))
output places
