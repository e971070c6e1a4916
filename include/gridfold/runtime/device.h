#pragma once

#include <gridfold/analysis/device_profile.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <functional>
#include <memory>

namespace gridfold {

namespace runtime {
struct Gpu;
struct GpuStream;
} // namespace runtime
namespace detail {
struct Access;
}

class Stream;

/// The bytes in a device's memory pool.
struct MemoryUsage {
  /// Held by live arrays and runs, and by the scratch that executables keep between runs.
  std::size_t used = 0;
  /// Taken from the driver, including what is kept for reuse.
  std::size_t reserved = 0;
};

/// Device memory from the caller, in place of gridfold's pool. Any thread may call either function, with the
/// device's context current. `stream` is a `CUstream`.
struct Allocator {
  /// Memory aligned to 16 bytes and ready for work on `stream`, or null if there is none.
  std::function<void *(std::size_t bytes, void *stream)> allocate;
  /// The memory may be reused once the work now on `stream` has finished. That is often not the stream that
  /// it was allocated for. This must not throw.
  std::function<void(void *memory, std::size_t bytes, void *stream)> release;
};

/// A GPU, with its memory pool and its loaded kernels. Copies are cheap, and any thread may use one.
class GRIDFOLD_API Device {
public:
  /// 0 where there is no driver or no GPU. A driver that is there but broken is an error.
  static int count();
  /// The device's primary context, which it shares with the CUDA runtime.
  static Device open(int ordinal = 0);

  /// A `CUcontext` of the caller's, or by default the one that is current. It must outlive all that is made
  /// with the result. Each call makes a new pool and loads its own kernels, so keep the result.
  static Device from_context(void *context = nullptr);

  /// The same context, with all that gridfold allocates coming from `allocator`. It is called for as long as
  /// anything that was made with the result lives, executables included.
  Device with_allocator(Allocator allocator) const;

  const DeviceProfile &profile() const;
  /// CUDA's legacy default stream.
  Stream default_stream() const;
  /// A new stream that does not wait for the default one.
  Stream create_stream() const;
  /// The caller's `CUstream` or `cudaStream_t`. It must exist during each call that runs on it, but arrays
  /// and runs may be dropped after it is gone. Keep the result: scratch memory is reused for each `Stream`
  /// object. A per-thread stream serves only the thread that borrowed it.
  Stream borrow_stream(void *stream) const;

  MemoryUsage memory_usage() const;
  /// Waits for gridfold's work on the device, and gives the pool's unused memory back to the driver.
  void trim() const;

private:
  friend struct detail::Access;
  explicit Device(std::shared_ptr<runtime::Gpu> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<runtime::Gpu> impl_;
};

/// A queue of work on a device. gridfold orders the uses of its own arrays across streams.
class GRIDFOLD_API Stream {
public:
  Device device() const;
  void synchronize() const;
  /// Makes later work on this stream wait for all that is now on another of its device. The host does not
  /// wait. If either is being captured this does nothing, since ordering a replay is the caller's job.
  void wait_for(const Stream &other) const;
  /// The `CUstream` or `cudaStream_t`.
  void *native() const;

private:
  friend struct detail::Access;
  explicit Stream(std::shared_ptr<const runtime::GpuStream> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<const runtime::GpuStream> impl_;
};

} // namespace gridfold
