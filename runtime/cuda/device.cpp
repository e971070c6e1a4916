// Device and Stream, and the members of Array that make an array with one.
#include <gridfold/runtime/device.h>

#include "runtime/cache/kernel_cache.h"
#include "runtime/cuda/backlog.h"
#include "runtime/cuda/gpu.h"
#include "support/error.h"

namespace gridfold {

using detail::Access;

namespace {

template <class Which> std::shared_ptr<runtime::Gpu> make_gpu(std::string_view doing, Which which) {
  const runtime::Driver *driver = runtime::system_driver();
  if (!driver)
    fail(ErrorKind::Driver,
         "{}: this machine has no NVIDIA driver (libcuda.so.1); install one, or use the cpu back end", doing);
  return std::make_shared<runtime::Gpu>(std::make_shared<runtime::Context>(*driver, which),
                                        runtime::cached_binary, runtime::is_cached);
}

/// A kernel that touched a bad address would spoil the context for the whole process.
void check_device_pointer(const runtime::Context &context, void *pointer, Primitive type) {
  if (runtime::to_address(pointer) % size_of(type) != 0)
    fail(ErrorKind::InvalidArgument, "borrow: the address {} is not a multiple of {}, as {} needs on a GPU",
         pointer, size_of(type), ir::name_of(type));
  const runtime::PointerFacts facts = context.driver().facts_of(pointer);
  // Managed memory serves every device, whichever it was allocated against.
  if (facts.type == 0 || (facts.ordinal != context.ordinal() && facts.is_managed == 0))
    fail(ErrorKind::InvalidArgument, "borrow: the address {} is not memory of device {}", pointer,
         context.ordinal());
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

Stream Device::default_stream() const { return runtime::make_stream(impl_, impl_->default_queue); }

Stream Device::create_stream() const {
  return runtime::make_stream(impl_,
                              std::make_shared<runtime::Queue>(impl_->context, runtime::Queue::Kind::Own));
}

Stream Device::borrow_stream(void *stream) const {
  auto *const handle = static_cast<CUstream>(stream);
  if (!handle || handle == CU_STREAM_LEGACY)
    return default_stream();
  return runtime::make_stream(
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

void Stream::synchronize() const { impl_->gpu->wait(*this); }

void Stream::wait_for(const Stream &other) const {
  const runtime::Current current(*impl_->gpu->context);
  const runtime::Queue &earlier = *impl_->gpu->checked_queue(other, "wait_for");
  if (impl_->queue->stand_in().is_capturing() || earlier.stand_in().is_capturing())
    return;
  earlier.check_thread();
  earlier.note_work();
  impl_->queue->wait_for(earlier);
  impl_->queue->note_work();
}

void *Stream::native() const { return impl_->queue->handle(); }

Array Array::allocate(const Type &type, const Shape &shape, const Stream &stream) {
  const runtime::GpuStream &target = *Access::impl(stream);
  return target.gpu->allocate_on(target.queue, type, shape);
}

Array Array::borrow_device(const Type &type, const Shape &shape, std::vector<void *> leaves,
                           const Device &device, std::shared_ptr<void> owner) {
  const std::shared_ptr<runtime::Gpu> &gpu = Access::impl(device);
  runtime::Storage storage = runtime::borrowed(type, shape, std::move(leaves), std::move(owner), gpu);
  const runtime::Current current(*gpu->context);
  for (std::size_t leaf = 0; storage.count > 0 && leaf < storage.leaves.size(); ++leaf)
    check_device_pointer(*gpu->context, storage.leaves[leaf], type.leaves()[leaf]);
  return runtime::array_from(std::move(storage));
}

Array Array::to_device(const Stream &stream) const {
  return runtime::moved_to(*Access::impl(stream)->gpu, *this, stream);
}

} // namespace gridfold
