// `gridfold.Array`.
#pragma once

#include "python/arrays/capsules.h"

namespace gridfold::python {

/// An array of a primitive type, with the stream that it is ready on.
struct Tensor {
  Array array;
  /// Empty on the host.
  std::optional<Lane> lane = std::nullopt;
  /// The library orders the streams that use its own memory, and leaves any other to us.
  bool is_borrowed = false;
  bool is_read_only = false;
  /// A capsule for each stream that the CUDA array interface has named. That interface does not say when a
  /// consumer is done, so the memory is released behind the work that is there when this goes.
  std::map<void *, nb::object> interfaces = {};

  const Lane *lane_or_null() const { return lane ? &*lane : nullptr; }
  /// Orders a stream behind whatever wrote borrowed memory.
  void make_ready_on(const Lane &user) const;
};

void bind_tensors(nb::module_ &module);

} // namespace gridfold::python
