// The 16-bit floats are converted by their bits, which needs no instruction that a processor may lack.
#include "codegen/cpu/casts.h"

#include <llvm/Support/MathExtras.h>

#include <cmath>

namespace gridfold::codegen::cpu {
namespace {

constexpr ir::Bits f32_infinity = 0x7f800000;
constexpr ir::Bits f16_infinity = 0x7c00;
/// How many more bits an `f32` has after its point than an `f16`.
constexpr ir::Bits f16_shift = 13;

Register widen_half(Assembly &code, const Register &half, Primitive type) {
  const Register bits = code.convert("zext", half, integer(32));
  if (type == Primitive::BF16)
    return code.convert("bitcast", code.binary("shl", bits, 16), real(32));
  const Register magnitude = code.binary("shl", code.binary("and", bits, 0x7fff), f16_shift);
  const Register small = code.convert("bitcast", magnitude, real(32));
  const Register finite =
      code.convert("bitcast", code.binary("fmul", small, code.real_like(small, 0x1p112)), integer(32));
  const Register wide = code.select(code.compare("slt", magnitude, f16_infinity << f16_shift), finite,
                                    code.binary("or", magnitude, f32_infinity));
  const Register sign = code.binary("shl", code.binary("and", bits, 0x8000), 16);
  return code.convert("bitcast", code.binary("or", wide, sign), real(32));
}

/// Drops the low bits, to nearest even.
Register round_off(Assembly &code, const Register &bits, ir::Bits dropped) {
  const Register is_odd = code.binary("and", code.binary("lshr", bits, dropped), 1);
  const Register bumped = code.binary("add", bits, (ir::Bits{1} << (dropped - 1)) - 1);
  return code.binary("lshr", code.binary("add", bumped, is_odd), dropped);
}

Register narrow_to_half(Assembly &code, const Register &single, Primitive type) {
  const Register bits = code.convert("bitcast", single, integer(32));
  const Register is_nan = code.compare("uno", single, single);
  if (type == Primitive::BF16)
    return code.convert("trunc", code.select(is_nan, code.like(bits, 0x7fc0), round_off(code, bits, 16)),
                        integer(16));
  constexpr ir::Bits least_normal = 0x38800000;
  constexpr ir::Bits too_large = 0x47800000;
  constexpr ir::Bits one_half = 0x3f000000;
  constexpr ir::Bits bias_difference = 0x38000000;
  const Register magnitude = code.binary("and", bits, 0x7fffffff);
  // The last bit of 0.5 is worth the least subnormal, so the addition rounds as it should.
  const Register lifted = code.binary("fadd", code.convert("bitcast", magnitude, real(32)), one_half);
  const Register subnormal = code.binary("sub", code.convert("bitcast", lifted, integer(32)), one_half);
  const Register normal = round_off(code, code.binary("sub", magnitude, bias_difference), f16_shift);
  Register half = code.select(code.compare("slt", magnitude, least_normal), subnormal, normal);
  half = code.select(code.compare("slt", magnitude, too_large), half, code.like(bits, f16_infinity));
  half = code.select(is_nan, code.like(bits, 0x7e00), half);
  const Register sign = code.binary("and", code.binary("lshr", bits, 16), 0x8000);
  return code.convert("trunc", code.binary("or", half, sign), integer(16));
}

/// A double that rounds to a 16-bit float as a 64-bit integer would. The bits that it has no room for leave a
/// mark.
Register sticky_double(Assembly &code, const Register &value, bool is_signed) {
  const Register is_negative = code.compare(is_signed ? "slt" : "ult", value, 0);
  const Register magnitude = code.select(is_negative, code.binary("sub", code.like(value, 0), value), value);
  const Register marked = code.binary(
      "and", code.binary("or", magnitude, code.binary("add", code.binary("and", magnitude, 0x7ff), 0x7ff)),
      ~ir::Bits{0x7ff});
  const Register exact = code.convert(
      "uitofp", code.select(code.compare("ult", magnitude, ir::Bits{1} << 53), magnitude, marked), real(64));
  return code.select(is_negative, code.binary("fmul", exact, code.real_like(exact, -1)), exact);
}

/// An `f32` that is rounded towards zero, and odd if that lost anything. Rounding it again is then as good as
/// rounding once.
Register round_to_odd(Assembly &code, const Register &value, Primitive from) {
  if (size_of(from) < 4 || from == Primitive::F32)
    return write_cast(code, value, from, Primitive::F32);
  const Register wide = ir::is_integer(from) && size_of(from) == 8
                            ? sticky_double(code, value, ir::is_signed(from))
                            : write_cast(code, value, from, Primitive::F64);
  const Register nearest = code.convert("fptrunc", wide, real(32));
  const Register back = code.convert("fpext", nearest, real(64));
  const Register overshot = code.compare("ogt", code.intrinsic("fabs", back), code.intrinsic("fabs", wide));
  const Register cut = code.binary("sub", code.convert("bitcast", nearest, integer(32)),
                                   code.convert("zext", overshot, integer(32)));
  const Register is_inexact = code.convert("zext", code.compare("one", back, wide), integer(32));
  return code.convert("bitcast", code.binary("or", cut, is_inexact), real(32));
}

Register saturate_to(Assembly &code, const Register &value, Primitive to) {
  const bool is_signed = ir::is_signed(to);
  const unsigned magnitude_bits = ir::bit_width(to) - (is_signed ? 1 : 0);
  const double limit = std::ldexp(1.0, static_cast<int>(magnitude_bits));
  const auto most = llvm::maskTrailingOnes<ir::Bits>(magnitude_bits);
  const Register is_high = code.compare("oge", value, code.real_like(value, limit));
  const Register is_low = code.compare("ole", value, code.real_like(value, is_signed ? -limit : 0));
  const Register is_outside =
      code.binary("or", code.binary("or", is_high, is_low), code.compare("uno", value, value));
  const Register whole = code.convert(is_signed ? "fptosi" : "fptoui",
                                      code.select(is_outside, code.like(value, 0), value), in_register(to));
  return code.select(is_high, code.like(whole, most),
                     code.select(is_low, code.like(whole, is_signed ? ~most : 0), whole));
}

} // namespace

Register write_cast(Assembly &code, const Register &value, Primitive from, Primitive to) {
  if (from == to)
    return value;
  if (ir::is_half(from))
    return write_cast(code, widen_half(code, value, from), Primitive::F32, to);
  if (ir::is_half(to))
    return narrow_to_half(code, round_to_odd(code, value, from), to);
  if (to == Primitive::Bool)
    return code.compare(ir::is_float(from) ? "une" : "ne", value, 0);
  const Scalar target = in_register(to);
  const bool narrows = target.bits < value.scalar.bits;
  if (ir::is_float(from))
    return ir::is_float(to) ? code.convert(narrows ? "fptrunc" : "fpext", value, target)
                            : saturate_to(code, value, to);
  if (ir::is_float(to))
    return code.convert(ir::is_signed(from) ? "sitofp" : "uitofp", value, target);
  if (narrows)
    return code.convert("trunc", value, target);
  return code.convert(ir::is_signed(from) ? "sext" : "zext", value, target);
}

} // namespace gridfold::codegen::cpu
