input xs: i32[n]
input at: i64[m]
sums = fold_seg(xs, at, 100, add)
full_left = scanl_seg(xs, at, 0, add)
full_right = scanr_seg(xs, at, 0, add)
before = prescanl_seg(xs, at, 10, add)
after = prescanr_seg(xs, at, 10, add)
through = postscanl_seg(xs, at, 10, add)
back = postscanr_seg(xs, at, 10, add)
left = scanl1_seg(xs, at, add)
right = scanr1_seg(xs, at, add)
starts, totals = scanl_total_seg(xs, at, 0, add)
output sums, full_left, full_right, before, after, through, back, left, right, starts, totals

# given xs = [1, 2, 3, 4, 5]
# given at = [0, 3, 3, 5]
# expect sums = [106, 100, 109]
# expect full_left = [0, 1, 3, 6, 0, 0, 4, 9]
# expect full_right = [6, 5, 3, 0, 0, 9, 5, 0]
# expect before = [10, 11, 13, 10, 14]
# expect after = [15, 13, 10, 15, 10]
# expect through = [11, 13, 16, 14, 19]
# expect back = [16, 15, 13, 19, 15]
# expect left = [1, 3, 6, 4, 9]
# expect right = [6, 5, 3, 9, 5]
# expect starts = [0, 1, 3, 0, 4]
# expect totals = [6, 0, 9]
