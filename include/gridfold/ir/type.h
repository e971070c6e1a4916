#pragma once

#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace gridfold {

enum class Primitive : std::uint8_t { Bool, I8, I16, I32, I64, U8, U16, U32, U64, F16, BF16, F32, F64 };

/// The bytes that one value takes in an array.
GRIDFOLD_API std::size_t size_of(Primitive primitive);

/// The extents of an array, outermost first.
using Shape = std::vector<std::int64_t>;

/// An element type: a primitive, or a tuple of element types.
class GRIDFOLD_API Type {
public:
  Type(Primitive primitive) : primitive_(primitive) {}
  /// A tuple has at least 2 fields, at most 4,096 leaves, and nests at most 32 deep.
  static Type tuple(std::vector<Type> fields);

  bool is_tuple() const { return tuple_ != nullptr; }
  /// Throws for a tuple.
  Primitive primitive() const;
  /// Empty for a primitive.
  std::span<const Type> fields() const;
  /// The primitives inside, left to right. An array stores one run of memory for each.
  std::span<const Primitive> leaves() const;
  /// As in "f32" or "(i32, (f32, bool))".
  std::string str() const;

  bool operator==(const Type &other) const;

private:
  struct Tuple;
  Primitive primitive_;
  std::shared_ptr<const Tuple> tuple_;
};

} // namespace gridfold
