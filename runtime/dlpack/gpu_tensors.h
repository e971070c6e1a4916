// The part of DLPack that needs CUDA.
#pragma once

#include <gridfold/runtime/array.h>

#include <dlpack/dlpack.h>

namespace gridfold::runtime {

struct Driver;

/// The GPU that a tensor on a GPU belongs to. `driver` may be null.
int ordinal_of(const DLTensor &tensor, const Driver *driver);
Device device_of(const DLTensor &tensor);

struct GpuLoan {
  int ordinal = 0;
  /// The consumer may use the memory for as long as this lives.
  std::shared_ptr<void> term;
};

/// Orders the consumer's stream behind the work that writes an array on a GPU.
GpuLoan lend_from_gpu(const Array &array, const std::optional<Stream> &consumer);

} // namespace gridfold::runtime
