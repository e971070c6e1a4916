#include "runtime/gpu.h"

#include "runtime/kernel_cache.h"
#include "support/access.h"
#include "support/error.h"

namespace gridfold {

using detail::Access;

namespace runtime {

Gpu::Gpu(std::shared_ptr<const Context> owner, Compiler compile)
    : context(std::move(owner)), pool(std::make_shared<MemoryPool>(context)),
      default_queue(std::make_shared<Queue>(context, Queue::Kind::Default)), compiler(std::move(compile)) {}

std::shared_ptr<const LoadedKernel> Gpu::load(const codegen::CompileRequest &request) {
  return kernels.get(request, [&] {
    return std::make_shared<const LoadedKernel>(context, *compiler(request), request.name);
  });
}

} // namespace runtime

namespace {

Stream make_stream(std::shared_ptr<runtime::Gpu> gpu, std::shared_ptr<const runtime::Queue> queue) {
  return Access::wrap<Stream>(
      std::make_shared<const runtime::GpuStream>(runtime::GpuStream{std::move(gpu), std::move(queue)}));
}

} // namespace

int Device::count() {
  const runtime::Driver *driver = runtime::system_driver();
  return driver ? driver->count_devices() : 0;
}

Device Device::open(int ordinal) {
  const runtime::Driver *driver = runtime::system_driver();
  if (!driver)
    fail(ErrorKind::Driver,
         "open device {}: this machine has no NVIDIA driver (libcuda.so.1); install one, or use the "
         "interpreter",
         ordinal);
  // Never destroyed: the driver may shut down before static destructors run.
  static auto *const opened = new Memo<int, runtime::Gpu>(1024);
  return Device(opened->get(ordinal, [&] {
    return std::make_shared<runtime::Gpu>(std::make_shared<runtime::Context>(*driver, ordinal),
                                          runtime::cached_binary);
  }));
}

const DeviceProfile &Device::profile() const { return impl_->context->profile(); }

Stream Device::default_stream() const { return make_stream(impl_, impl_->default_queue); }

Stream Device::create_stream() const {
  return make_stream(impl_, std::make_shared<runtime::Queue>(impl_->context, runtime::Queue::Kind::Own));
}

MemoryUsage Device::memory_usage() const { return impl_->pool->usage(); }

void Device::trim() const { impl_->pool->trim(); }

Device Stream::device() const { return Access::wrap<Device>(impl_->gpu); }

void Stream::synchronize() const {
  const runtime::Current current(impl_->queue->context());
  impl_->queue->synchronize();
}

void *Stream::native() const { return impl_->queue->handle(); }

} // namespace gridfold
