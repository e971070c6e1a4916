# A user's names hide the built-in ones, and a call is still a call.
input map: f64[version]
input inf: f64
max = fold(map(map, max => max + inf), -inf(), (fold, nan) => max(fold, nan))
option = max * 2
input nan: f32
half = nan > 0 ? 0.5 * nan : 1
output max, option, half

# kernels 2
# given nan = 3
# given map = [1, 5]
# given inf = 10
# expect max = 15
# expect option = 30
# expect half = 1.5
