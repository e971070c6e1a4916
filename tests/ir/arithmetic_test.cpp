// The reference meaning of scalar operations, against values worked out by hand. Kernels are checked against
// it.
#include "ir/arithmetic.h"
#include "tests/support/catch.h"

#include <gridfold/ir/half.h>

#include <bit>
#include <cmath>

namespace gridfold::test {
namespace {

using enum Primitive;

std::int64_t on_integers(Op op, Primitive type, std::int64_t a, std::int64_t b = 0) {
  return ir::as_int64(type, ir::compute(op, type, ir::wrap(type, a), ir::wrap(type, b)));
}

double on_doubles(Op op, double a, double b = 0) {
  return std::bit_cast<double>(ir::compute(op, F64, std::bit_cast<ir::Bits>(a), std::bit_cast<ir::Bits>(b)));
}

std::int64_t from_double(Primitive to, double value) {
  return ir::as_int64(to, ir::convert(F64, to, std::bit_cast<ir::Bits>(value)));
}

} // namespace

TEST_CASE("integers wrap") {
  CHECK(on_integers(Op::Add, I8, 127, 1) == -128);
  CHECK(on_integers(Op::Mul, U16, 65535, 65535) == 1);
  CHECK(on_integers(Op::Abs, I32, INT32_MIN) == INT32_MIN);
  CHECK(on_integers(Op::Quot, I64, INT64_MIN, -1) == INT64_MIN);
  CHECK(on_integers(Op::Rem, I64, INT64_MIN, -1) == 0);
}

TEST_CASE("/ and % truncate, and div and mod floor") {
  CHECK(on_integers(Op::Quot, I32, -7, 2) == -3);
  CHECK(on_integers(Op::Rem, I32, -7, 2) == -1);
  CHECK(on_integers(Op::FloorDiv, I32, -7, 2) == -4);
  CHECK(on_integers(Op::Mod, I32, -7, 2) == 1);
  CHECK(on_integers(Op::Mod, I32, 7, -2) == -1);
  CHECK(on_integers(Op::FloorDiv, I32, -8, 2) == -4);
  CHECK(on_integers(Op::Quot, U8, 250, 2) == 125);
}

TEST_CASE("bit operations count in the type's own width") {
  CHECK(on_integers(Op::Shl, I32, 1, 32) == 0);
  CHECK(on_integers(Op::Shl, I32, 1, -1) == 0);
  CHECK(on_integers(Op::Shr, I8, -8, 8) == -1);
  CHECK(on_integers(Op::Shr, U8, 200, 8) == 0);
  CHECK(on_integers(Op::Shr, I8, -8, 2) == -2);
  CHECK(on_integers(Op::Popcount, I8, -1) == 8);
  CHECK(on_integers(Op::Clz, U16, 1) == 15);
  CHECK(on_integers(Op::Clz, U16, 0) == 16);
  CHECK(on_integers(Op::Ctz, U8, 0) == 8);
}

TEST_CASE("min and max propagate NaN and order the zeros; round ties to even") {
  CHECK(std::isnan(on_doubles(Op::Min, 1, NAN)));
  CHECK(std::isnan(on_doubles(Op::Max, NAN, 1)));
  CHECK(std::signbit(on_doubles(Op::Min, 0.0, -0.0)));
  CHECK(!std::signbit(on_doubles(Op::Max, -0.0, 0.0)));
  CHECK(on_doubles(Op::Round, 2.5) == 2);
  CHECK(on_doubles(Op::Round, -3.5) == -4);
}

TEST_CASE("float to integer saturates") {
  CHECK(from_double(I8, 1000) == 127);
  CHECK(from_double(I8, -1000) == -128);
  CHECK(from_double(I8, -1.9) == -1);
  CHECK(from_double(U8, -1) == 0);
  CHECK(from_double(I64, 0x1p63) == INT64_MAX);
  CHECK(from_double(I32, NAN) == 0);
  CHECK(from_double(Bool, NAN) == 1);
}

TEST_CASE("16-bit floats round once") {
  CHECK(f16(1.0).bits == 0x3c00);
  CHECK(f16(65520).bits == 0x7c00);
  CHECK(f16(0x1p-24).bits == 1);
  CHECK(f16(0x1.002p0).bits == 0x3c00);
  CHECK(f16(0x1.0020000001p0).bits == 0x3c01);
  CHECK(static_cast<float>(bf16(3.14159)) == 3.140625F);
  CHECK(ir::convert(I64, BF16, 0x4040'0000'0000'0001) == 0x5e81);
}

} // namespace gridfold::test
