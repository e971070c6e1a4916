#pragma once

#include "runtime/queue.h"

#include <gridfold/runtime/device.h>

#include <llvm/ADT/SmallVector.h>

#include <mutex>

namespace gridfold::runtime {

/// A private, stream-ordered pool. It keeps up to an eighth of the device's memory for reuse.
class MemoryPool {
public:
  explicit MemoryPool(std::shared_ptr<const Context> context);
  MemoryPool(const MemoryPool &) = delete;
  MemoryPool &operator=(const MemoryPool &) = delete;
  ~MemoryPool();

  /// When memory runs out, this trims the pool and tries once more.
  CUdeviceptr allocate(std::size_t bytes, const Queue &queue) const;
  void release(CUdeviceptr address, const Queue &queue) const;
  MemoryUsage usage() const;
  void trim() const;

private:
  std::shared_ptr<const Context> context_;
  CUmemoryPool pool_ = nullptr;
};

/// Memory from a pool. It knows which streams use it, keeps them alive, and orders them against each other
/// and against its own release. The context must be current for every call but the destructor.
class Allocation {
public:
  Allocation(std::shared_ptr<const MemoryPool> pool, std::size_t bytes, std::shared_ptr<const Queue> queue);
  Allocation(const Allocation &) = delete;
  Allocation &operator=(const Allocation &) = delete;
  ~Allocation();

  CUdeviceptr address() const { return address_; }
  std::shared_ptr<const Queue> last_writer() const;

  // Call one of these before enqueuing work on the memory.
  void will_read(const std::shared_ptr<const Queue> &queue);
  void will_write(const std::shared_ptr<const Queue> &queue);

private:
  std::shared_ptr<const MemoryPool> pool_;
  CUdeviceptr address_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Queue> writer_;
  /// The other streams that have read it since.
  llvm::SmallVector<std::shared_ptr<const Queue>, 1> readers_;
};

inline CUdeviceptr to_address(const void *pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }
inline void *to_pointer(CUdeviceptr address) {
  return reinterpret_cast<void *>(address);
} // NOLINT(performance-no-int-to-ptr)

} // namespace gridfold::runtime
