#include "ir/arithmetic.h"

#include "ir/op_table.h"
#include "support/error.h"
#include "support/float_modes.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

namespace gridfold::ir {
namespace {

[[noreturn]] void not_defined(Op op) {
  internal_error(fmt::format("{} reached a type that it is not defined on", info(op).name));
}

template <class T> bool compare(Op op, T a, T b) {
  switch (op) {
  case Op::Eq: return a == b;
  case Op::Ne: return a != b;
  case Op::Lt: return a < b;
  case Op::Le: return a <= b;
  case Op::Gt: return a > b;
  case Op::Ge: return a >= b;
  default: not_defined(op);
  }
}

bool compare_integers(Op op, Primitive type, Bits a, Bits b) {
  return is_signed(type) ? compare(op, as_int64(type, a), as_int64(type, b)) : compare(op, a, b);
}

std::uint64_t divide(Op op, Primitive type, Bits a, Bits b) {
  const bool wants_quotient = op == Op::Quot || op == Op::FloorDiv;
  if (b == 0)
    return 0;
  if (!is_signed(type))
    return wants_quotient ? a / b : a % b;
  const std::int64_t x = as_int64(type, a);
  const std::int64_t y = as_int64(type, b);
  if (y == -1)
    return wants_quotient ? 0 - a : 0;
  std::int64_t quotient = x / y;
  std::int64_t remainder = x % y;
  if ((op == Op::FloorDiv || op == Op::Mod) && remainder != 0 && (remainder < 0) != (y < 0)) {
    --quotient;
    remainder += y;
  }
  return static_cast<std::uint64_t>(wants_quotient ? quotient : remainder);
}

std::uint64_t high_product(Primitive type, Bits a, Bits b) {
  const auto widened = [type](Bits bits) {
    return is_signed(type) ? static_cast<__uint128_t>(as_int64(type, bits)) : __uint128_t{bits};
  };
  return static_cast<std::uint64_t>((widened(a) * widened(b)) >> bit_width(type));
}

/// The result modulo 2^64, which the caller wraps to the type.
std::uint64_t compute_integer(Op op, Primitive type, Bits a, Bits b) {
  const Bits width = bit_width(type);
  switch (op) {
  case Op::Add: return a + b;
  case Op::Sub: return a - b;
  case Op::Mul: return a * b;
  case Op::MulHi: return high_product(type, a, b);
  case Op::Quot:
  case Op::Rem:
  case Op::FloorDiv:
  case Op::Mod: return divide(op, type, a, b);
  case Op::Neg: return 0 - a;
  case Op::Abs: return compare_integers(Op::Lt, type, a, 0) ? 0 - a : a;
  case Op::Min: return compare_integers(Op::Lt, type, a, b) ? a : b;
  case Op::Max: return compare_integers(Op::Lt, type, a, b) ? b : a;
  case Op::And:
  case Op::BitAnd: return a & b;
  case Op::Or:
  case Op::BitOr: return a | b;
  case Op::BitXor: return a ^ b;
  case Op::Not:
  case Op::BitNot: return ~a;
  case Op::Shl: return b >= width ? 0 : a << b;
  case Op::Shr:
    if (is_signed(type))
      return static_cast<std::uint64_t>(as_int64(type, a) >> std::min(b, width - 1));
    return b >= width ? 0 : a >> b;
  case Op::Popcount: return static_cast<Bits>(std::popcount(a));
  case Op::Clz: return static_cast<Bits>(std::countl_zero(a)) - (64 - width);
  case Op::Ctz: return std::min(static_cast<Bits>(std::countr_zero(a)), width);
  default: return compare_integers(op, type, a, b) ? 1 : 0;
  }
}

template <class F> F extremum(bool smaller, F a, F b) {
  if (std::isnan(a) || std::isnan(b))
    return a + b;
  const bool a_is_below = a == b ? std::signbit(a) : a < b;
  return a_is_below == smaller ? a : b;
}

/// `std::lgamma` writes the sign to a global, on which threads would race.
long double log_gamma(long double x) {
  int sign = 0;
  return ::lgammal_r(x, &sign);
}

/// The C library has none. This is Halley's method, from a guess that is good to a few percent.
long double inverse_erf(long double x) {
  constexpr int steps = 4;
  const long double y = std::abs(x);
  if (!(y < 1))
    return y == 1 ? x * HUGE_VALL : std::nanl("");
  const long double half_root_pi = 1 / (2 * std::numbers::inv_sqrtpi_v<long double>);
  long double z = half_root_pi * std::sqrt(-std::log1p(-y * y));
  // In the tail, erfc z is nearly exp(-z^2) / (z sqrt(pi)).
  if (y > 0.99L)
    z = std::sqrt(-std::log((1 - y) * 2 * half_root_pi * z));
  for (int step = 0; step < steps; ++step) {
    const long double excess = y < 0.5L ? std::erf(z) - y : (1 - y) - std::erfc(z);
    const long double newton = excess * half_root_pi * std::exp(z * z);
    z -= newton / (1 + (z * newton));
  }
  return std::copysign(z, x);
}

template <class F> F compute_float(Op op, F a, F b, F c) {
  switch (op) {
  case Op::Add: return a + b;
  case Op::Sub: return a - b;
  case Op::Mul: return a * b;
  case Op::Quot: return a / b;
  case Op::Rem: return std::fmod(a, b);
  case Op::Neg: return -a;
  case Op::Abs: return std::abs(a);
  case Op::Min: return extremum(true, a, b);
  case Op::Max: return extremum(false, a, b);
  case Op::Floor: return std::floor(a);
  case Op::Ceil: return std::ceil(a);
  case Op::Trunc: return std::trunc(a);
  case Op::Round: return std::nearbyint(a);
  case Op::Sqrt: return std::sqrt(a);
  case Op::Fma: return std::fma(a, b, c);
  case Op::Copysign: return std::copysign(a, b);
  case Op::Rsqrt: return 1 / std::sqrt(a);
  case Op::Cbrt: return std::cbrt(a);
  case Op::Exp: return std::exp(a);
  case Op::Exp2: return std::exp2(a);
  case Op::Expm1: return std::expm1(a);
  case Op::Log: return std::log(a);
  case Op::Log2: return std::log2(a);
  case Op::Log10: return std::log10(a);
  case Op::Log1p: return std::log1p(a);
  case Op::Pow: return std::pow(a, b);
  case Op::Hypot: return std::hypot(a, b);
  case Op::Sin: return std::sin(a);
  case Op::Cos: return std::cos(a);
  case Op::Tan: return std::tan(a);
  case Op::Asin: return std::asin(a);
  case Op::Acos: return std::acos(a);
  case Op::Atan: return std::atan(a);
  case Op::Atan2: return std::atan2(a, b);
  case Op::Sinh: return std::sinh(a);
  case Op::Cosh: return std::cosh(a);
  case Op::Tanh: return std::tanh(a);
  case Op::Asinh: return std::asinh(a);
  case Op::Acosh: return std::acosh(a);
  case Op::Atanh: return std::atanh(a);
  case Op::Erf: return std::erf(a);
  case Op::Erfc: return std::erfc(a);
  case Op::Lgamma: return static_cast<F>(log_gamma(a));
  case Op::Erfinv: return static_cast<F>(inverse_erf(a));
  default: not_defined(op);
  }
}

bool test_float(Op op, double a, double b) {
  switch (op) {
  case Op::IsNan: return std::isnan(a);
  case Op::IsInf: return std::isinf(a);
  case Op::IsFinite: return std::isfinite(a);
  default: return compare(op, a, b);
  }
}

Bits compute_on_floats(Op op, Primitive type, Bits a, Bits b, Bits c) {
  if (info(op).has(OpInfo::Predicate))
    return test_float(op, as_double(type, a), as_double(type, b)) ? 1 : 0;
  if (type == Primitive::F64)
    return std::bit_cast<Bits>(compute_float(op, as_double(type, a), as_double(type, b), as_double(type, c)));
  // The 16-bit floats compute in f32 and round the result.
  const auto single = [type](Bits bits) { return static_cast<float>(as_double(type, bits)); };
  return convert(Primitive::F32, type,
                 std::bit_cast<std::uint32_t>(compute_float(op, single(a), single(b), single(c))));
}

} // namespace

Bits compute(Op op, Primitive type, Bits a, Bits b, Bits c) {
  if (op == Op::Select)
    return a != 0 ? b : c;
  if (!is_float(type))
    return wrap(type, compute_integer(op, type, a, b));
  return in_default_float_modes([&] { return compute_on_floats(op, type, a, b, c); });
}

} // namespace gridfold::ir
