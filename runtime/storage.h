#pragma once

#include "ir/host_array.h"
#include "runtime/host_memory.h"
#include "runtime/place.h"
#include "support/access.h"

#include <gridfold/runtime/array.h>

namespace gridfold::runtime {

/// What an Array is.
struct Storage {
  Type type;
  Shape shape;
  std::int64_t count;
  std::vector<void *> leaves;
  /// Keeps host memory or borrowed memory alive, if anything must.
  std::shared_ptr<void> owner;
  std::shared_ptr<Place> place;
  /// The place's own record of the memory, if it is a device and allocated it.
  std::shared_ptr<void> allocation;
  /// Its lender forbids writes.
  bool is_read_only = false;
  /// Empty if it is row-major. Only then may a Place or a back end take `leaves` for its memory.
  Shape strides = {};

  std::size_t leaf_bytes(std::size_t leaf) const {
    return static_cast<std::size_t>(count) * size_of(type.leaves()[leaf]);
  }
  bool is_on(const Place &other) const { return place->shares_memory(other); }
  bool is_on_host() const { return place->is_host(); }
  ir::HostArray host_view() const { return {type, shape, leaves, owner}; }
};

inline const Storage &storage_of(const Array &array) { return *detail::Access::impl(array); }

Array array_from(Storage storage);

/// A host array in one block of memory, with its leaves at these `ir::leaf_offsets`.
Array array_in(std::shared_ptr<void> memory, const Type &type, const Shape &shape,
               const std::vector<std::size_t> &offsets);

const std::shared_ptr<Place> &host_place();

/// The caller's memory, once the count of its pointers has been checked.
Storage borrowed(const Type &type, const Shape &shape, std::vector<void *> leaves,
                 std::shared_ptr<void> owner, std::shared_ptr<Place> place);

/// The array itself if it is in that place, and otherwise a copy.
Array moved_to(Place &place, const Array &array, const std::optional<Stream> &stream);

/// The first elements of an array's memory, as an array of a shape that holds no more.
Array trimmed(const Array &array, const Shape &shape);

/// Whether two arrays have elements, and each element of one is that of the other.
bool is_same_memory(const Array &a, const Array &b);

/// The same memory, as an array that cannot be an output.
Array read_only(const Array &array);

Array host_scalar(Primitive type, std::uint64_t bits);
Array copy_on_host(const Array &host);
/// Between arrays of one type and shape.
void copy_on_host(const std::vector<void *> &from, const Array &to);

} // namespace gridfold::runtime
