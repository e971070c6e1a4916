#pragma once

#include "ir/primitive.h"

#include <gridfold/ir/type.h>

#include <memory>
#include <string>
#include <vector>

namespace gridfold::ir {

/// Beyond any memory, yet small enough that no count of bytes or tiles overflows.
constexpr std::int64_t max_elements = std::int64_t{1} << 47;

/// An array in host memory: one row-major run for each leaf of its type. Copies share the memory.
struct HostArray {
  Type type;
  Shape shape;
  std::vector<void *> leaves;
  /// Null if the memory is borrowed.
  std::shared_ptr<void> owner;

  /// A zero-filled array.
  static HostArray allocate(const Type &type, const Shape &shape);

  Bits get(std::size_t leaf, std::int64_t offset) const;
  void set(std::size_t leaf, std::int64_t offset, Bits bits) const;
};

/// Reads a primitive from memory. Any non-zero byte is a true `bool`.
Bits read_bits(Primitive type, const void *address);

/// The number of elements. Throws, naming `operation`, if an extent is negative or the bytes could overflow.
std::int64_t element_count(const Shape &shape, std::string_view operation = "array");

/// As in "[3, 4]".
std::string spell_shape(const Shape &shape);

/// Where each leaf's run starts when an array lies in one allocation, and then the total size.
std::vector<std::size_t> leaf_offsets(const Type &type, const Shape &shape);

} // namespace gridfold::ir
