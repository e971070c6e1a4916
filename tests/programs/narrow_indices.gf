# The casts of indices and offsets fuse, so a sparse product is one kernel.
input offsets: i32[m]
input columns: i32[stored]
input entries: f32[stored]
input x: f32[cols]
y = fold_seg(map(entries, gather(x, columns), mul), offsets, 0, add)
output y

# kernels 1
# given offsets = [0, 2, 2, 3]
# given columns = [0, 2, 1]
# given entries = [1, 2, 3]
# given x = [10, 20, 30]
# expect y = [70, 0, 60]
# given offsets = [0, 2, 1, 3]
# error fold_seg: the offsets must start at 0
