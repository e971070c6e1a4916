#pragma once

#include <gridfold/ir/type.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace llvm {
struct fltSemantics;
}

namespace gridfold::ir {

/// A primitive value as it lies in memory, zero-extended. A `bool` is 0 or 1.
using Bits = std::uint64_t;

inline constexpr std::array all_primitives{Primitive::Bool, Primitive::I8,  Primitive::I16,  Primitive::I32,
                                           Primitive::I64,  Primitive::U8,  Primitive::U16,  Primitive::U32,
                                           Primitive::U64,  Primitive::F16, Primitive::BF16, Primitive::F32,
                                           Primitive::F64};

std::string_view name_of(Primitive type);
/// Of a float type.
const llvm::fltSemantics &semantics_of(Primitive type);

constexpr bool is_signed(Primitive type) { return type >= Primitive::I8 && type <= Primitive::I64; }
constexpr bool is_integer(Primitive type) { return type >= Primitive::I8 && type <= Primitive::U64; }
constexpr bool is_float(Primitive type) { return type >= Primitive::F16 && type <= Primitive::F64; }
constexpr bool is_half(Primitive type) { return type == Primitive::F16 || type == Primitive::BF16; }

inline unsigned bit_width(Primitive type) { return 8 * static_cast<unsigned>(size_of(type)); }

/// Of some leaves together, with no padding.
std::size_t packed_size(std::span<const Primitive> leaves);

/// The low bits of `value` that an integer type or `bool` keeps.
Bits wrap(Primitive type, std::uint64_t value);

/// An integer's value. A `u64` above 2^63 - 1 comes out negative.
std::int64_t as_int64(Primitive type, Bits bits);

/// A float's exact value.
double as_double(Primitive type, Bits bits);

/// The cast from one primitive to another: integers wrap, floats round once, and float to integer saturates.
Bits convert(Primitive from, Primitive to, Bits bits);

} // namespace gridfold::ir
