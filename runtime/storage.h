#pragma once

#include "ir/host_array.h"
#include "runtime/gpu.h"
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
  /// Null on the host.
  std::shared_ptr<Gpu> gpu;
  /// Null unless the memory is from our own pool.
  std::shared_ptr<Allocation> allocation;
  /// Its lender forbids writes.
  bool is_read_only = false;

  std::size_t leaf_bytes(std::size_t leaf) const {
    return static_cast<std::size_t>(count) * size_of(type.leaves()[leaf]);
  }
  bool is_on(const Gpu &other) const { return gpu && gpu->shares_context(other); }
  ir::HostArray host_view() const { return {type, shape, leaves, owner}; }
};

inline const Storage &storage_of(const Array &array) { return *detail::Access::impl(array); }

/// The given stream, which must be in the array's context, or else the default one.
QueueRef queue_for(const Storage &array, const std::optional<Stream> &stream, std::string_view operation);

Array allocate_array(const Type &type, const Shape &shape, const GpuStream &stream);

/// The first elements of an array's memory, as an array of a shape that holds no more.
Array trimmed(const Array &array, const Shape &shape);

/// The same memory, as an array that cannot be an output.
Array read_only(const Array &array);

Array host_scalar(Primitive type, std::uint64_t bits);
Array copy_on_host(const Array &host);
/// Between arrays of one type and shape.
void copy_on_host(const std::vector<void *> &from, const Array &to);
void copy_on_device(const Array &from, const Array &to, const GpuStream &stream);

/// A copy of a host array. The host's memory is free again when this returns.
Array upload(const Storage &host, const GpuStream &stream);

} // namespace gridfold::runtime
