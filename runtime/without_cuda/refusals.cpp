// All that a build without CUDA has in place of the files that cmake/Library.cmake lists as needing it. Its
// interface is the same, and it has no GPU. No Device, Stream or CudaKernel can be made, so their other
// members are here only to be linked.
#include "analysis/device/occupancy.h"
#include "runtime/backend.h"
#include "runtime/cuda/inspection.h"
#include "runtime/dlpack/gpu_tensors.h"
#include "runtime/measure/profile_run.h"
#include "support/error.h"

#include <gridfold/runtime/measure.h>

// NOLINTBEGIN(readability-convert-member-functions-to-static, performance-unnecessary-value-param)
namespace gridfold {
namespace {

[[noreturn]] void lack_cuda(std::string_view doing = "use a GPU") {
  fail(ErrorKind::Unsupported,
       "{}: this gridfold was built without CUDA; use the cpu back end, or build it with GRIDFOLD_CUDA=ON", doing);
}

} // namespace

constinit const runtime::BackendEntry runtime::cuda_backend{
    .id = Backend::Cuda,
    .name = "cuda",
    .runs_kernels = true,
    .can_capture = false,
    .is_available = [](const Options &) { return false; },
    .open = [](const Options &) -> std::shared_ptr<const runtime::Executor> { lack_cuda("compile"); },
    .is_built = false,
};

int Device::count() { return 0; }
Device Device::open(int) { lack_cuda("open a device"); }
Device Device::from_context(void *) { lack_cuda("borrow a context"); }
Device Device::with_allocator(Allocator) const { lack_cuda(); }
const DeviceProfile &Device::profile() const { lack_cuda(); }
Stream Device::default_stream() const { lack_cuda(); }
Stream Device::create_stream() const { lack_cuda(); }
Stream Device::borrow_stream(void *) const { lack_cuda(); }
MemoryUsage Device::memory_usage() const { lack_cuda(); }
void Device::trim() const { lack_cuda(); }

Device Stream::device() const { lack_cuda(); }
void Stream::synchronize() const { lack_cuda(); }
void Stream::wait_for(const Stream &) const { lack_cuda(); }
void *Stream::native() const { lack_cuda(); }

Array Array::allocate(const Type &, const Shape &, const Stream &) { lack_cuda(); }
Array Array::borrow_device(const Type &, const Shape &, std::vector<void *>, const Device &, std::shared_ptr<void>) {
  lack_cuda();
}
Array Array::to_device(const Stream &) const { lack_cuda(); }

Device runtime::device_of(const DLTensor &) { lack_cuda("from_dlpack"); }
runtime::GpuLoan runtime::lend_from_gpu(const Array &, const std::optional<Stream> &) { lack_cuda(); }

Plan Executable::plan(const DeviceProfile &, const std::vector<std::int64_t> &) const { lack_cuda("plan for a GPU"); }
void Executable::precompile(const DeviceProfile &) const { lack_cuda("precompile"); }
std::string runtime::list_kernels(Lowering &, const std::optional<ir::Sizes> &, const DeviceProfile &, Stage) {
  lack_cuda("emit for a GPU");
}

Timeline runtime::profile_on_gpu(const Compilation &, const std::vector<Array> &, const std::optional<Stream> &) {
  lack_cuda();
}
bool measure(Sweep &, const Executable &, const std::vector<std::int64_t> &, const SweepOptions &) {
  lack_cuda("measure");
}
bool measure(Sweep &, const OwnKernel &, const Executable &, const std::vector<std::int64_t> &, const SweepOptions &) {
  lack_cuda("measure");
}

CudaKernel CudaKernel::from_resources(const Resources &, const DeviceProfile &) { lack_cuda("occupancy"); }
CudaKernel CudaKernel::from_file(const KernelFile &, const DeviceProfile &) { lack_cuda("read a kernel"); }
CudaKernel CudaKernel::from_file(const KernelFile &, const Device &) { lack_cuda(); }
CudaKernel CudaKernel::from_function(void *, const Device &) { lack_cuda(); }
const DeviceProfile &CudaKernel::device() const { lack_cuda(); }
void *CudaKernel::native() const { lack_cuda(); }
KernelAttributes CudaKernel::attributes() const { lack_cuda(); }
void CudaKernel::set_max_dynamic_smem(std::size_t) { lack_cuda(); }
void CudaKernel::set_carve_out(int) { lack_cuda(); }
void CudaKernel::set_cache_preference(CachePreference) { lack_cuda(); }
Residency CudaKernel::residency(int, std::size_t) const { lack_cuda(); }
BestBlock CudaKernel::best_block(const std::function<std::size_t(int)> &, int) const { lack_cuda(); }
LaunchBounds CudaKernel::bounds(const KernelConstraints &) const { lack_cuda(); }

KernelAttributes analysis::OccupancyCalculator::attributes() const { lack_cuda("occupancy"); }
Occupancy analysis::OccupancyCalculator::occupancy(int, std::size_t) const { lack_cuda("occupancy"); }
BestBlock analysis::OccupancyCalculator::best_block(SmemFunction, int) const { lack_cuda("occupancy"); }

} // namespace gridfold
// NOLINTEND(readability-convert-member-functions-to-static, performance-unnecessary-value-param)
