#pragma once

#include "runtime/queue.h"

#include <gridfold/runtime/device.h>

#include <llvm/ADT/STLFunctionalExtras.h>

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
  /// Waits for the releases that are under way, and gives unused memory back to the driver.
  virtual void trim() = 0;

protected:
  /// When memory runs out, this trims and tries once more.
  CUdeviceptr allocate_or_trim(const Driver &driver, std::size_t bytes,
                               llvm::function_ref<CUresult(CUdeviceptr *)> attempt);
};

/// A private, stream-ordered pool: the driver's, if the device has them. It keeps up to an eighth of the
/// device's memory for reuse.
std::unique_ptr<MemorySource> make_pool(std::shared_ptr<const Context> context);

std::unique_ptr<MemorySource> wrap_allocator(Allocator allocator);

inline CUdeviceptr to_address(const void *pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline void *to_pointer(CUdeviceptr address) {
  return reinterpret_cast<void *>(address); // NOLINT(performance-no-int-to-ptr)
}

} // namespace gridfold::runtime
