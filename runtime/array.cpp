#include "runtime/storage.h"

#include "runtime/loans.h"
#include "support/error.h"
#include "support/text.h"

#include <gridfold/typed/buffer.h>

#include <llvm/ADT/STLExtras.h>

namespace gridfold {

using detail::Access;
using runtime::Storage;

namespace {

Array wrap(Storage storage) {
  return Access::wrap<Array>(std::make_shared<const Storage>(std::move(storage)));
}

/// For what must happen now, and so cannot be part of a graph.
void check_usable(const runtime::Queue &queue, std::string_view operation) {
  queue.check_thread();
  if (queue.is_capturing())
    fail(ErrorKind::Unsupported, "{}: the stream is being captured in a graph; do this before the capture",
         operation);
}

Storage borrowed(const Type &type, const Shape &shape, std::vector<void *> leaves,
                 std::shared_ptr<void> owner) {
  const std::int64_t count = ir::element_count(shape, "borrow");
  if (leaves.size() != type.leaves().size())
    fail(ErrorKind::InvalidArgument, "borrow: {} needs {}, one for each leaf, but got {}", type.str(),
         count_of(type.leaves().size(), "pointer"), leaves.size());
  if (count > 0 && llvm::is_contained(leaves, nullptr))
    fail(ErrorKind::InvalidArgument, "borrow: got a null pointer for {}", count_of(count, "element"));
  return {type, shape, count, std::move(leaves), std::move(owner), nullptr, nullptr};
}

/// A kernel that touched a bad address would spoil the context for the whole process.
void check_device_pointer(const runtime::Context &context, void *pointer, Primitive type) {
  if (runtime::to_address(pointer) % size_of(type) != 0)
    fail(ErrorKind::InvalidArgument, "borrow: the address {} is not a multiple of {}, as {} needs on a GPU",
         pointer, size_of(type), ir::name_of(type));
  const auto attribute = [&](CUpointer_attribute which, int unknown) {
    int value = unknown;
    const CUresult known =
        context.driver().cuPointerGetAttribute(&value, which, runtime::to_address(pointer));
    if (known != CUDA_ERROR_INVALID_VALUE)
      context.driver().check(known, "borrow");
    return value;
  };
  // Managed memory serves every device, whichever it was allocated against.
  if (attribute(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, -1) != context.ordinal() &&
      attribute(CU_POINTER_ATTRIBUTE_IS_MANAGED, 0) == 0)
    fail(ErrorKind::InvalidArgument, "borrow: the address {} is not memory of device {}", pointer,
         context.ordinal());
}

} // namespace

namespace runtime {

QueueRef queue_for(const Storage &array, const std::optional<Stream> &stream, std::string_view operation) {
  if (!stream)
    return array.gpu->default_queue;
  if (!array.is_on(*Access::impl(*stream)->gpu))
    fail(ErrorKind::InvalidArgument, "{}: the stream belongs to another device or context than the array",
         operation);
  return Access::impl(*stream)->queue;
}

Array allocate_array(const Type &type, const Shape &shape, const GpuStream &stream) {
  const Current current(*stream.gpu->context);
  std::vector<std::size_t> offsets = ir::leaf_offsets(type, shape);
  check_usable(*stream.queue, "allocate");
  auto allocation = std::make_shared<Allocation>(stream.gpu->heap, offsets.back(), stream.queue);
  offsets.pop_back();
  std::vector<void *> leaves;
  leaves.reserve(offsets.size());
  for (const std::size_t offset : offsets)
    leaves.push_back(to_pointer(allocation->address() + offset));
  return wrap(
      {type, shape, ir::element_count(shape), std::move(leaves), nullptr, stream.gpu, std::move(allocation)});
}

Array trimmed(const Array &array, const Shape &shape) {
  if (shape == array.shape())
    return array;
  Storage storage = storage_of(array);
  const std::int64_t capacity = std::exchange(storage.count, ir::element_count(shape));
  if (storage.count > capacity)
    internal_error("an output is longer than its capacity");
  storage.shape = shape;
  return wrap(std::move(storage));
}

Array read_only(const Array &array) {
  Storage storage = storage_of(array);
  storage.is_read_only = true;
  return wrap(std::move(storage));
}

Array host_scalar(Primitive type, std::uint64_t bits) {
  Array scalar = Array::zeros(type, {});
  storage_of(scalar).host_view().set(0, 0, bits);
  return scalar;
}

void copy_on_host(const std::vector<void *> &from, const Array &to) {
  const Storage &target = storage_of(to);
  for (std::size_t leaf = 0; target.count > 0 && leaf < from.size(); ++leaf)
    std::memcpy(target.leaves[leaf], from[leaf], target.leaf_bytes(leaf));
}

Array copy_on_host(const Array &host) {
  Array copy = Array::zeros(host.type(), host.shape());
  copy_on_host(storage_of(host).leaves, copy);
  return copy;
}

void copy_on_device(const Array &from, const Array &to, const GpuStream &stream) {
  const Current current(*stream.gpu->context);
  const Storage &source = storage_of(from);
  const Storage &target = storage_of(to);
  const Queue &queue = *stream.queue;
  if (source.allocation)
    source.allocation->will_read(stream.queue);
  if (target.allocation)
    target.allocation->will_write(stream.queue);
  Loans loans(stream.queue);
  loans.add(source.owner);
  loans.add(target.owner);
  loans.enqueue([&] {
    for (std::size_t leaf = 0; target.count > 0 && leaf < target.leaves.size(); ++leaf)
      queue.driver().check(queue.driver().cuMemcpyDtoDAsync(to_address(target.leaves[leaf]),
                                                            to_address(source.leaves[leaf]),
                                                            target.leaf_bytes(leaf), queue.handle()),
                           "copy an output");
  });
}

Array upload(const Storage &host, const GpuStream &stream) {
  const Current current(*stream.gpu->context);
  const Queue &queue = *stream.queue;
  Array array = allocate_array(host.type, host.shape, stream);
  Loans loans(stream.queue);
  loans.add(host.owner);
  loans.enqueue([&] {
    for (std::size_t leaf = 0; host.count > 0 && leaf < host.leaves.size(); ++leaf)
      queue.driver().check(queue.driver().cuMemcpyHtoDAsync(to_address(array.data(leaf)), host.leaves[leaf],
                                                            host.leaf_bytes(leaf), queue.handle()),
                           "copy to the device");
  });
  // A copy from pinned memory would otherwise still be reading it.
  queue.synchronize();
  return array;
}

} // namespace runtime

Array Array::zeros(const Type &type, const Shape &shape) {
  ir::HostArray host = ir::HostArray::allocate(type, shape);
  return borrow_host(type, shape, std::move(host.leaves), std::move(host.owner));
}

Array Array::allocate(const Type &type, const Shape &shape, const Stream &stream) {
  return runtime::allocate_array(type, shape, *Access::impl(stream));
}

Array Array::borrow_host(const Type &type, const Shape &shape, std::vector<void *> leaves,
                         std::shared_ptr<void> owner) {
  return wrap(borrowed(type, shape, std::move(leaves), std::move(owner)));
}

Array Array::borrow_device(const Type &type, const Shape &shape, std::vector<void *> leaves,
                           const Device &device, std::shared_ptr<void> owner) {
  Storage storage = borrowed(type, shape, std::move(leaves), std::move(owner));
  storage.gpu = Access::impl(device);
  const runtime::Current current(*storage.gpu->context);
  for (std::size_t leaf = 0; storage.count > 0 && leaf < storage.leaves.size(); ++leaf)
    check_device_pointer(*storage.gpu->context, storage.leaves[leaf], type.leaves()[leaf]);
  return wrap(std::move(storage));
}

const Type &Array::type() const { return impl_->type; }
const Shape &Array::shape() const { return impl_->shape; }
std::int64_t Array::size() const { return impl_->count; }

std::optional<Device> Array::device() const {
  return impl_->gpu ? std::optional(Access::wrap<Device>(impl_->gpu)) : std::nullopt;
}

void *Array::data(std::size_t leaf) const {
  if (leaf >= impl_->leaves.size())
    fail(ErrorKind::InvalidArgument, "data: {} has no leaf {}", impl_->type.str(), leaf);
  return impl_->leaves[leaf];
}

Array Array::to_host(const std::optional<Stream> &stream) const {
  const Storage &source = *impl_;
  if (!source.gpu)
    return *this;
  const runtime::Current current(*source.gpu->context);
  runtime::QueueRef queue = runtime::queue_for(source, stream, "to_host");
  if (source.allocation && !stream) {
    const runtime::QueueRef writer = source.allocation->last_writer();
    queue = writer->is_borrowed() ? source.gpu->heap->side_queue() : writer;
  }
  const runtime::Queue &copier = stream ? *queue : queue->stand_in();
  check_usable(copier, "to_host");
  if (source.allocation)
    source.allocation->will_read(queue);

  Array host = zeros(source.type, source.shape);
  const runtime::Driver &driver = queue->driver();
  for (std::size_t leaf = 0; source.count > 0 && leaf < source.leaves.size(); ++leaf)
    driver.check(driver.cuMemcpyDtoHAsync(host.data(leaf), runtime::to_address(source.leaves[leaf]),
                                          source.leaf_bytes(leaf), copier.handle()),
                 "copy to the host");
  copier.synchronize();
  source.gpu->heap->collect();
  return host;
}

Array Array::to_device(const Stream &stream) const {
  const runtime::GpuStream &target = *Access::impl(stream);
  return impl_->is_on(*target.gpu) ? *this : runtime::upload(runtime::storage_of(to_host()), target);
}

void detail::check_buffer(const Array &array, const Type &type, int rank) {
  if (array.type() != type || std::ssize(array.shape()) != rank)
    fail(ErrorKind::InvalidArgument, "buffer: expected {} of rank {}, but got {}{}", type.str(), rank,
         array.type().str(), ir::spell_shape(array.shape()));
}

Array detail::zeros_for(const Type &type, const Shape &shape, std::size_t count) {
  if (const std::int64_t needed = ir::element_count(shape, "buffer");
      static_cast<std::size_t>(needed) != count)
    fail(ErrorKind::InvalidShape, "buffer: the shape {} holds {}, but got {}", ir::spell_shape(shape),
         count_of(needed, "element"), count);
  return Array::zeros(type, shape);
}

} // namespace gridfold
