version 1
option fast_math

# Every kind of statement, expression and array operation.
input xs: i32[n]
input m: (u8, (f32, bool))[rows, cols]
input at: i64[segments]
input k: i64

sum = fold(xs, 0, commutative((a, b) => a + b))   # A name of one's own hides a built-in one.
last = fold1(xs, (a, b) => b)
before, total = scanl_total(xs, 0x10, add)
scans = concatenate(concatenate(scanl(xs, 1, mul), scanr(xs, 0, add)),
                    map(prescanl(xs, 0, add), prescanr(xs, 0, add), postscanl(xs, 2, max), postscanr(xs, 2, min),
                        scanl1(xs, bit_xor), scanr1(xs, bit_or), scanr_total(xs, 0, add).0,
                        (a, b, c, d, e, f, g) => a + b + c + d + e + f + g))
parts = zip(fold_seg(xs, at, 1, mul), fold1_seg(xs, at, max), scanl_total_seg(xs, at, 0, add).1)
within = scanr1_seg(xs, at, add)
fields = map(m, ((a, (b, c))) => let (p, q) = (f32(a), b * 0x1.8p1) in c && !(p > 1e3) ? p + q : -inf)
moved = transpose(replicate(pick(reverse(slice(fields, 0, 2, 1), 0), 0, 0), 2))
flat = reshape(generate([2, k], (i, j) => (i << 2 | j) % 5 - ~i / 2), [2 * k])
looked_up = zip(gather(xs, iota(2)), backpermute(xs, [2], i => n - 1 - i))
smooth = zip(stencil_clamp(xs, [1], (a, b, c) => a + c), stencil_mirror(xs, [1], (a, b, c) => a),
             stencil_wrap(xs, [1], (a, b, c) => a), stencil_constant(xs, [1], 9, (a, b, c) => c))
figures = (sum(xs), product(xs), minimum(xs), maximum(xs), argmin(xs), argmax(xs), all(map(xs, x => x > 0)),
           any(map(xs, x => x == 2)), count(map(xs, x => x != 1)), extent(m, 1), m[1, 0].1.0,
           bitcast_u32(f32(1.0)), loop(1, i => i < k * 5, i => i * 2), isnan(nan))
spread = zip(permute(fill([3], i32(0)), map(xs, x => i64(x) % 3), xs, add), histogram(map(xs, x => x % 3), 3),
             scatter(fill([3], 7), iota(2), iota(2)))
odd, even = partition(xs, x => x % 2 == 1)
kept = concatenate(filter(xs, x => x > 2), compact(compute(xs), map(xs, x => x == 1)))
keys, runs = reduce_by_key(map(xs, x => x > 2), xs, add)
copies, places = unzip(expand(odd, x => i64(x), (x, i) => (x, i)))
grown, rounds = while([xs, 0], (v, t) => t < k, (v, t) => [map(v, x => 2 * x), t + 1])
chosen = cond(rounds == 2, grown, even)

output sum, last, before, total, scans, parts, within, moved, flat, looked_up, smooth, figures, spread
output kept, keys, runs, copies, places, chosen
