// Elements as text, for the readers and the writer of text formats.
#pragma once

#include <gridfold/ir/half.h>
#include <gridfold/runtime/array.h>

#include <string>
#include <string_view>
#include <vector>

namespace gridfold::tool {

/// Calls `visit` with a zero of the C++ type that stores a primitive.
template <class Visit> void with_host_type(Primitive type, const Visit &visit) {
  switch (type) {
  case Primitive::Bool: return visit(false);
  case Primitive::I8: return visit(std::int8_t{});
  case Primitive::I16: return visit(std::int16_t{});
  case Primitive::I32: return visit(std::int32_t{});
  case Primitive::I64: return visit(std::int64_t{});
  case Primitive::U8: return visit(std::uint8_t{});
  case Primitive::U16: return visit(std::uint16_t{});
  case Primitive::U32: return visit(std::uint32_t{});
  case Primitive::U64: return visit(std::uint64_t{});
  case Primitive::F16: return visit(f16{});
  case Primitive::BF16: return visit(bf16{});
  case Primitive::F32: return visit(0.0F);
  case Primitive::F64: return visit(0.0);
  }
}

/// The narrowest C++ float that holds a `T`.
template <class T> auto widen(T value) {
  return static_cast<std::conditional_t<std::is_same_v<T, double>, double, float>>(value);
}

std::string lower_case(std::string_view text);

/// Whether it is a decimal number of any size, or a word for a non-finite float such as NaN or -inf.
bool is_number(std::string_view text);

/// Gathers an array's primitives in row-major order, before its shape is known.
class ArrayBuilder {
public:
  explicit ArrayBuilder(Type type) : type_(std::move(type)), leaves_(type_.leaves().size()) {}

  /// Of the primitive that comes next.
  Primitive next_type() const { return type_.leaves()[next_leaf_]; }

  /// False if the text is no value of that type. Nothing is changed to make it fit, beyond rounding a float.
  /// A bool is true, false, 1 or 0.
  bool add(std::string_view text);

  /// What `add` wanted in place of that text, as in "a number that u8 can hold".
  std::string expected(std::string_view text) const;

  /// The shape must hold just what was added.
  Array finish(const Shape &shape) const;

private:
  Type type_;
  std::vector<std::string> leaves_;
  std::size_t next_leaf_ = 0;
};

} // namespace gridfold::tool
