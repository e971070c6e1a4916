#include "runtime/gpu.h"

#include "runtime/backlog.h"
#include "runtime/kernel_cache.h"
#include "support/access.h"
#include "support/error.h"

namespace gridfold {

using detail::Access;

namespace runtime {
namespace {

/// The driver takes 10 ms to set up stream-ordered memory, at the first allocation from any pool. That
/// belongs to opening a device, and not to some program's first call. A pool of its own leaves nothing
/// reserved.
void start_allocator(const std::shared_ptr<const Context> &context) {
  const Current current(*context);
  const auto heap = std::make_shared<Heap>(context, make_pool(context));
  try {
    const Allocation first(heap, 1, heap->side_queue());
  } catch (const Error &error) {
    // A full device is still of use with the caller's allocator.
    if (error.kind() != ErrorKind::OutOfMemory)
      throw;
  }
}

} // namespace

Gpu::Gpu(std::shared_ptr<const Context> owner, Compiler compile)
    : context(std::move(owner)), heap(std::make_shared<Heap>(context, make_pool(context))),
      default_queue(std::make_shared<Queue>(context, Queue::Kind::Default)), compiler(std::move(compile)),
      kernels(std::make_shared<decltype(kernels)::element_type>(1024)) {
  start_allocator(context);
}

std::shared_ptr<const LoadedKernel> Gpu::load(const codegen::CompileRequest &request) const {
  return kernels->get(request, [&] {
    return std::make_shared<const LoadedKernel>(context, *compiler(request), request.name);
  });
}

} // namespace runtime

namespace {

Stream make_stream(std::shared_ptr<runtime::Gpu> gpu, std::shared_ptr<const runtime::Queue> queue) {
  return Access::wrap<Stream>(
      std::make_shared<const runtime::GpuStream>(runtime::GpuStream{std::move(gpu), std::move(queue)}));
}

template <class Which> std::shared_ptr<runtime::Gpu> make_gpu(std::string_view doing, Which which) {
  const runtime::Driver *driver = runtime::system_driver();
  if (!driver)
    fail(ErrorKind::Driver,
         "{}: this machine has no NVIDIA driver (libcuda.so.1); install one, or use the interpreter", doing);
  return std::make_shared<runtime::Gpu>(std::make_shared<runtime::Context>(*driver, which),
                                        runtime::cached_binary);
}

} // namespace

int Device::count() {
  const runtime::Driver *driver = runtime::system_driver();
  return driver ? driver->count_devices() : 0;
}

Device Device::open(int ordinal) {
  // Never destroyed: the driver may shut down before static destructors run.
  static auto *const opened = new Memo<int, runtime::Gpu>(1024);
  return Device(
      opened->get(ordinal, [&] { return make_gpu(fmt::format("open device {}", ordinal), ordinal); }));
}

Device Device::from_context(void *context) {
  return Device(make_gpu("borrow a context", static_cast<CUcontext>(context)));
}

Device Device::with_allocator(Allocator allocator) const {
  auto gpu = std::make_shared<runtime::Gpu>(*impl_);
  gpu->heap = std::make_shared<runtime::Heap>(gpu->context, runtime::wrap_allocator(std::move(allocator)));
  return Device(std::move(gpu));
}

const DeviceProfile &Device::profile() const { return impl_->context->profile(); }

Stream Device::default_stream() const { return make_stream(impl_, impl_->default_queue); }

Stream Device::create_stream() const {
  return make_stream(impl_, std::make_shared<runtime::Queue>(impl_->context, runtime::Queue::Kind::Own));
}

Stream Device::borrow_stream(void *stream) const {
  auto *const handle = static_cast<CUstream>(stream);
  if (!handle || handle == CU_STREAM_LEGACY)
    return default_stream();
  return make_stream(
      impl_, std::make_shared<runtime::Queue>(impl_->context, runtime::Queue::Kind::Borrowed, handle));
}

MemoryUsage Device::memory_usage() const {
  const runtime::Current current(*impl_->context);
  return impl_->heap->source().usage();
}

void Device::trim() const {
  const runtime::Current current(*impl_->context);
  impl_->context->backlog().wait();
  impl_->heap->collect();
  impl_->heap->source().trim();
}

Device Stream::device() const { return Access::wrap<Device>(impl_->gpu); }

void Stream::synchronize() const {
  const runtime::Current current(impl_->queue->context());
  impl_->queue->synchronize();
  impl_->gpu->heap->collect();
}

void *Stream::native() const { return impl_->queue->handle(); }

} // namespace gridfold
