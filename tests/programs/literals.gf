# Precedence is C's, and a literal takes its type from its context.
input byte: i8
input x: f32
integers = (1 + 2 * 3 << 1 | 1, -7 / 2, div(-7, 2), -7 % 2, mod(-7, 2), 0x10 - 010, u8(300), u64(18446744073709551615))
narrow = (byte + -128, (100 + 100) * byte, byte < 0 ? -1 : 1, ~byte & 0x0f)
floats = (x * 0.1, 1 / x, sqrt(2) > 1.414, .5 + 1., 0x1.8p1, f32(1e-45), i32(2.9), bitcast_u32(x))
alone = (x * (1 / 2), x * f32(1 / 2), byte + (100 + 100) / 2)
_, _, third = (1, 2, 3)
nested = ((1, (true, 2.5)), 3).0.1.1
logic = !false && 1 == 2 || 3 >= 3
split = x > 0 ? ((x, 0), 0) : ((0, x), byte)
bits = (bitcast_f32(0x7f800000), bitcast_u32(1.0), bitcast_f64(0xfff0000000000000), bitcast_u32(x < 0 ? x : bitcast_f32(0xffc00123)))
output integers, narrow, floats, nested, logic, split, bits, alone, third

# kernels 9
# given byte = -1
# given x = 4
# expect integers = [15, -3, -4, -1, 1, 6, 44, 18446744073709551615]
# expect narrow = [127, 56, -1, 0]
# expect floats = [0.4, 0.25, true, 1.5, 3, 1e-45, 2, 1082130432]
# expect alone = [2, 0, -29]
# expect third = 3
# expect nested = 2.5
# expect logic = true
# expect split = [[4, 0], 0]
# expect bits = ["inf", 1065353216, "-inf", 4290773283]
