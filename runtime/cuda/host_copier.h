// Copies between the host and a device, at the speed of the bus. The driver takes pageable memory through one
// pinned buffer on one thread, which is several times slower. Here several threads each have a ring.
#pragma once

#include "runtime/cuda/queue.h"

#include <mutex>

namespace gridfold::runtime {

/// Threads may share it.
class HostCopier {
public:
  explicit HostCopier(std::shared_ptr<const Context> context);
  HostCopier(const HostCopier &) = delete;
  HostCopier &operator=(const HostCopier &) = delete;
  ~HostCopier();

  // Each comes after the work on `queue`, which must not be in capture, and has finished once that queue has.
  // The context must be current.
  void to_device(CUdeviceptr to, const void *from, std::size_t bytes, const Queue &queue);
  void to_host(void *to, CUdeviceptr from, std::size_t bytes, const Queue &queue);

  /// The size of a buffer. Only tests change it, before the first copy.
  std::size_t chunk_bytes = 1 << 20;

private:
  class Lane;
  struct Job;

  /// False if the driver should make this copy itself.
  bool take(Job &job, const Queue &queue);
  /// Null if the host can pin no more memory.
  std::unique_ptr<Lane> idle_lane();

  std::shared_ptr<const Context> context_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_;
};

} // namespace gridfold::runtime
