#include <gridfold/runtime/cuda_kernel.h>

#include "analysis/device/bounds.h"
#include "analysis/device/device_profile.h"
#include "codegen/foreign/foreign.h"
#include "runtime/cuda/gpu.h"
#include "support/access.h"
#include "support/error.h"

namespace gridfold {

/// What a CudaKernel is.
struct runtime::AnyKernel {
  AnyKernel(DeviceProfile profile, KernelAttributes figures) : device(std::move(profile)), offline(figures) {
    offline.max_dynamic_smem = analysis::optin_dynamic_smem(device, offline.resources);
    if (offline.max_threads == 0 || offline.max_threads > device.max_threads_per_block)
      offline.max_threads = device.max_threads_per_block;
    offline = analysis::OccupancyCalculator(device, offline).attributes();
  }

  template <class... Args>
  explicit AnyKernel(const std::shared_ptr<const Context> &context, const Args &...args)
      : device(context->profile()), live(std::make_shared<LoadedKernel>(context, args...)) {}

  KernelAttributes attributes() {
    const std::scoped_lock lock(mutex);
    return live ? live->attributes() : offline;
  }

  std::shared_ptr<const analysis::OccupancySource> source() {
    if (live)
      return live;
    return std::make_shared<analysis::OccupancyCalculator>(device, attributes());
  }

  DeviceProfile device;
  /// Null on a profile, where `offline` stands in for it.
  std::shared_ptr<LoadedKernel> live;
  std::mutex mutex;
  KernelAttributes offline;
};

namespace {

void check_range(std::string_view what, int value, int least, int most) {
  if (value < least || value > most)
    fail(ErrorKind::InvalidArgument, "kernel: {} must be from {} to {}, but is {}", what, least, most, value);
}

} // namespace

CudaKernel CudaKernel::from_resources(const Resources &resources, const DeviceProfile &device) {
  analysis::check_profile(device);
  check_range("registers", resources.registers, 0, analysis::max_thread_registers);
  check_range("barriers", resources.barriers, 0, analysis::max_block_barriers);
  return CudaKernel(std::make_shared<runtime::AnyKernel>(device, KernelAttributes{.resources = resources}));
}

CudaKernel CudaKernel::from_file(const KernelFile &file, const DeviceProfile &device) {
  analysis::check_profile(device);
  const codegen::ForeignKernel built =
      codegen::build_foreign(file.path, file.name, file.options, device.architecture);
  return CudaKernel(std::make_shared<runtime::AnyKernel>(device, built.kernel.attributes));
}

CudaKernel CudaKernel::from_file(const KernelFile &file, const Device &device) {
  const codegen::ForeignKernel built =
      codegen::build_foreign(file.path, file.name, file.options, device.profile().architecture);
  return CudaKernel(std::make_shared<runtime::AnyKernel>(
      detail::Access::impl(device)->context,
      codegen::Binary{built.cubin, true, built.kernel.attributes.resources}, built.kernel.symbol,
      built.kernel.attributes.required_threads));
}

CudaKernel CudaKernel::from_function(void *function, const Device &device) {
  if (!function)
    fail(ErrorKind::InvalidArgument, "kernel: the function is null");
  return CudaKernel(std::make_shared<runtime::AnyKernel>(detail::Access::impl(device)->context,
                                                         static_cast<CUfunction>(function)));
}

const DeviceProfile &CudaKernel::device() const { return impl_->device; }
void *CudaKernel::native() const { return impl_->live ? impl_->live->function() : nullptr; }
KernelAttributes CudaKernel::attributes() const { return impl_->attributes(); }

void CudaKernel::set_max_dynamic_smem(std::size_t bytes) {
  const Resources resources = attributes().resources;
  if (const std::size_t most = analysis::optin_dynamic_smem(device(), resources); bytes > most)
    fail(ErrorKind::InvalidArgument,
         "kernel: the maximum dynamic shared memory can be at most {} bytes beside {} static, but is {}",
         most, resources.static_smem, bytes);
  const std::scoped_lock lock(impl_->mutex);
  impl_->offline.max_dynamic_smem = bytes;
  if (impl_->live)
    impl_->live->set(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, static_cast<int>(bytes));
}

void CudaKernel::set_carve_out(int percent) {
  check_range("the carve-out", percent, -1, 100);
  const std::scoped_lock lock(impl_->mutex);
  impl_->offline.carve_out = percent;
  if (impl_->live)
    impl_->live->set(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, percent);
}

void CudaKernel::set_cache_preference(CachePreference preference) {
  check_range("the cache preference", static_cast<int>(preference), 0,
              static_cast<int>(CachePreference::Equal));
  const std::scoped_lock lock(impl_->mutex);
  impl_->offline.cache_preference = preference;
  if (impl_->live)
    impl_->live->set(preference);
}

Residency CudaKernel::residency(int block, std::size_t dynamic_smem) const {
  check_range("the block", block, 1, std::numeric_limits<int>::max());
  // Only the calculator can give the reasons, but the driver has the last word on the count.
  const analysis::OccupancyCalculator calculator(device(), attributes());
  Residency residency =
      impl_->live && !calculator.knows_device() ? Residency() : calculator.residency(block, dynamic_smem);
  if (impl_->live) {
    residency.occupancy = impl_->live->occupancy(block, dynamic_smem);
    residency.device_blocks = residency.occupancy.active_blocks * device().sm_count;
  }
  if (residency.occupancy.active_blocks == 0)
    residency.why_not = analysis::why_block_fails(*impl_->source(), device(), block, dynamic_smem);
  return residency;
}

BestBlock CudaKernel::best_block(const std::function<std::size_t(int block)> &smem, int block_limit) const {
  check_range("the block limit", block_limit, 0, std::numeric_limits<int>::max());
  if (!smem)
    fail(ErrorKind::InvalidArgument, "kernel: the shared-memory function is empty");
  if (const int only = attributes().required_threads; only > 0) {
    const int grid = block_limit > 0 && block_limit < only ? 0 : residency(only, smem(only)).device_blocks;
    return {grid > 0 ? only : 0, grid};
  }
  // Nothing may be thrown through the driver.
  std::exception_ptr failure;
  const auto guarded = [&](int block) noexcept -> std::size_t {
    try {
      return failure ? 0 : smem(block);
    } catch (...) {
      failure = std::current_exception();
      return 0;
    }
  };
  const BestBlock best = impl_->source()->best_block(guarded, block_limit);
  if (failure)
    std::rethrow_exception(failure);
  return best;
}

LaunchBounds CudaKernel::bounds(const KernelConstraints &constraints) const {
  return analysis::find_bounds(*impl_->source(), device(), constraints);
}

} // namespace gridfold
