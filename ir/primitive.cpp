#include "ir/primitive.h"

#include "support/error.h"
#include "support/float_modes.h"

#include <gridfold/ir/half.h>

#include <llvm/ADT/APFloat.h>
#include <llvm/ADT/APInt.h>
#include <llvm/Support/MathExtras.h>

#include <array>
#include <bit>
#include <cmath>

namespace gridfold {
namespace {

struct PrimitiveInfo {
  std::string_view name;
  std::size_t bytes;
};

const PrimitiveInfo &primitive_info(Primitive type) {
  static constexpr auto table = std::to_array<PrimitiveInfo>({{"bool", 1},
                                                              {"i8", 1},
                                                              {"i16", 2},
                                                              {"i32", 4},
                                                              {"i64", 8},
                                                              {"u8", 1},
                                                              {"u16", 2},
                                                              {"u32", 4},
                                                              {"u64", 8},
                                                              {"f16", 2},
                                                              {"bf16", 2},
                                                              {"f32", 4},
                                                              {"f64", 8}});
  const auto index = static_cast<std::size_t>(type);
  if (index >= table.size())
    fail(ErrorKind::InvalidArgument, "type: {} is not a primitive type", index);
  return table[index];
}

ir::Bits round_double(Primitive to, double value) {
  if (to == Primitive::F64)
    return std::bit_cast<std::uint64_t>(value);
  if (to == Primitive::F32)
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  llvm::APFloat half(value);
  bool inexact = false;
  half.convert(ir::semantics_of(to), llvm::APFloat::rmNearestTiesToEven, &inexact);
  return half.bitcastToAPInt().getZExtValue();
}

/// Rounds straight to the target: going through `double` would round a 64-bit integer twice.
template <class Integer> ir::Bits round_integer(Primitive to, Integer value) {
  if (to == Primitive::F64)
    return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  if (to == Primitive::F32)
    return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  llvm::APFloat half(ir::semantics_of(to));
  half.convertFromAPInt(llvm::APInt(64, static_cast<std::uint64_t>(value)), std::is_signed_v<Integer>,
                        llvm::APFloat::rmNearestTiesToEven);
  return half.bitcastToAPInt().getZExtValue();
}

ir::Bits saturate(Primitive to, double value) {
  if (std::isnan(value))
    return 0;
  const unsigned magnitude_bits = ir::bit_width(to) - (ir::is_signed(to) ? 1 : 0);
  const double limit = std::ldexp(1.0, static_cast<int>(magnitude_bits));
  if (value >= limit)
    return llvm::maskTrailingOnes<std::uint64_t>(magnitude_bits);
  if (!ir::is_signed(to))
    return value <= 0 ? 0 : static_cast<std::uint64_t>(value);
  return ir::wrap(to, static_cast<std::uint64_t>(static_cast<std::int64_t>(std::max(value, -limit))));
}

} // namespace

std::size_t size_of(Primitive primitive) { return primitive_info(primitive).bytes; }

f16::f16(double value) : bits(static_cast<std::uint16_t>(round_double(Primitive::F16, value))) {}
f16::operator float() const { return static_cast<float>(ir::as_double(Primitive::F16, bits)); }
bf16::bf16(double value) : bits(static_cast<std::uint16_t>(round_double(Primitive::BF16, value))) {}
bf16::operator float() const { return static_cast<float>(ir::as_double(Primitive::BF16, bits)); }

namespace ir {

const llvm::fltSemantics &semantics_of(Primitive type) {
  if (is_half(type))
    return type == Primitive::F16 ? llvm::APFloat::IEEEhalf() : llvm::APFloat::BFloat();
  return type == Primitive::F32 ? llvm::APFloat::IEEEsingle() : llvm::APFloat::IEEEdouble();
}

std::string_view name_of(Primitive type) { return primitive_info(type).name; }

std::size_t packed_size(std::span<const Primitive> leaves) {
  std::size_t bytes = 0;
  for (const Primitive leaf : leaves)
    bytes += size_of(leaf);
  return bytes;
}

Bits wrap(Primitive type, std::uint64_t value) {
  return value & llvm::maskTrailingOnes<std::uint64_t>(type == Primitive::Bool ? 1 : bit_width(type));
}

std::int64_t as_int64(Primitive type, Bits bits) {
  return is_signed(type) ? llvm::SignExtend64(bits, bit_width(type)) : static_cast<std::int64_t>(bits);
}

double as_double(Primitive type, Bits bits) {
  if (type == Primitive::F64)
    return std::bit_cast<double>(bits);
  if (type == Primitive::F32)
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return llvm::APFloat(ir::semantics_of(type), llvm::APInt(16, bits)).convertToDouble();
}

Bits convert(Primitive from, Primitive to, Bits bits) {
  if (from == to)
    return bits;
  if (is_float(from))
    return in_default_float_modes([&]() -> Bits {
      const double value = as_double(from, bits);
      if (to == Primitive::Bool)
        return value != 0 ? 1 : 0;
      return is_float(to) ? round_double(to, value) : saturate(to, value);
    });
  if (to == Primitive::Bool)
    return bits != 0 ? 1 : 0;
  if (!is_float(to))
    return wrap(to, static_cast<std::uint64_t>(as_int64(from, bits)));
  return in_default_float_modes(
      [&] { return is_signed(from) ? round_integer(to, as_int64(from, bits)) : round_integer(to, bits); });
}

} // namespace ir
} // namespace gridfold
