// Planning for any CUDA kernel. docs/any-kernel.md is the guide.
#pragma once

#include <gridfold/analysis/bounds.h>
#include <gridfold/analysis/device_profile.h>
#include <gridfold/analysis/occupancy.h>
#include <gridfold/runtime/device.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace gridfold {

namespace runtime {
struct AnyKernel;
}

/// A kernel in a cubin, PTX or CUDA source file.
struct KernelFile {
  std::string path;
  /// Its symbol, or its C++ name such as "ns::scale<float>". A file's only kernel needs none.
  std::string name = {};
  /// NVRTC's options for a source file, such as "-DTILE=64".
  std::vector<std::string> options = {};
};

/// A kernel on a device, where the driver answers, or on a profile, which needs no GPU. Copies share their
/// settings, and any thread may use one.
class GRIDFOLD_API CudaKernel {
public:
  // These three opt in to all the dynamic shared memory that the kernel can have.
  static CudaKernel from_resources(const Resources &resources, const DeviceProfile &device);
  static CudaKernel from_file(const KernelFile &file, const DeviceProfile &device);
  static CudaKernel from_file(const KernelFile &file, const Device &device);
  /// A `CUfunction` in that device's context, with its settings left as they are. It must outlive the result.
  static CudaKernel from_function(void *function, const Device &device);

  const DeviceProfile &device() const;
  /// The `CUfunction`, to launch; null on a profile. Keep this object until your launches have finished.
  void *native() const;

  KernelAttributes attributes() const;
  // Bounds that were found before one of these do not follow it.
  void set_max_dynamic_smem(std::size_t bytes);
  /// In percent, or -1 to leave it to the driver.
  void set_carve_out(int percent);
  void set_cache_preference(CachePreference preference);

  /// Active blocks, every limit, and the headroom, for a block of any size from 1 up.
  Residency residency(int block, std::size_t dynamic_smem = 0) const;
  /// The optimal-block-size query. `smem` gives the dynamic bytes for a block size, as a SharedBytes does; by
  /// default there are none. A `block_limit` of 0 is none.
  BestBlock best_block(const std::function<std::size_t(int block)> &smem = SharedBytes{},
                       int block_limit = 0) const;
  /// Throws, naming the constraint that fails, if no block size is feasible.
  LaunchBounds bounds(const KernelConstraints &constraints = {}) const;

private:
  explicit CudaKernel(std::shared_ptr<runtime::AnyKernel> impl) : impl_(std::move(impl)) {}
  std::shared_ptr<runtime::AnyKernel> impl_;
};

} // namespace gridfold
