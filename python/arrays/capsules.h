// Arrays from and to what Python passes memory in: DLPack's capsules, and buffers.
#pragma once

#include "python/arrays/lane.h"

#include <gridfold/runtime/array.h>

namespace gridfold::python {

/// An array of a primitive type, and what its handle does not tell.
struct Imported {
  Array array;
  int ordinal = host;
  bool is_read_only = false;
};

/// `strides` may be null, as DLPack's.
bool is_row_major(std::span<const std::int64_t> shape, const std::int64_t *strides);

/// The GPU that a capsule's tensor is on, or `host`.
int ordinal_of(nb::handle capsule);

/// Takes the tensor over, and holds it until all work on it has finished.
Imported take_capsule(nb::handle capsule);

/// The same memory with no owner, so that the capsule still frees it. It is empty unless that is a writeable,
/// row-major tensor in a GPU's own memory.
std::optional<Imported> look_into_capsule(nb::handle capsule, const Lane &lane);

/// Empty if it has no buffer of aligned numbers in this machine's byte order.
std::optional<Imported> take_buffer(nb::handle object);

/// `consumer` is null for an array on the host.
nb::object make_capsule(const Array &array, const Lane *consumer, bool is_versioned);

/// One leaf of an array, read as a type of the same width, and ready for work on `lane`.
Array leaf_of(const Array &array, std::size_t leaf, Primitive type, const Lane *lane);

} // namespace gridfold::python
