#pragma once

#include "runtime/queue.h"

#include <gridfold/runtime/device.h>

namespace gridfold::runtime {

/// Where device memory comes from. The context must be current.
class MemorySource {
public:
  virtual ~MemorySource() = default;
  /// The memory is ready for work on `queue`.
  virtual CUdeviceptr allocate(std::size_t bytes, const Queue &queue) = 0;
  /// The memory is free once the work that is on `queue` now has finished.
  virtual void release(CUdeviceptr address, std::size_t bytes, const Queue &queue) noexcept = 0;
  virtual MemoryUsage usage() const = 0;
  virtual void trim() = 0;
};

/// A private, stream-ordered pool. It keeps up to an eighth of the device's memory for reuse. When memory
/// runs out, it trims itself and tries once more.
std::unique_ptr<MemorySource> make_pool(std::shared_ptr<const Context> context);

std::unique_ptr<MemorySource> wrap_allocator(Allocator allocator);

inline CUdeviceptr to_address(const void *pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline void *to_pointer(CUdeviceptr address) {
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace gridfold::runtime
