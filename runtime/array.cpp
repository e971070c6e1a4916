#include "runtime/storage.h"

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

} // namespace

namespace runtime {

Array allocate_array(const Type &type, const Shape &shape, const GpuStream &stream) {
  const Current current(*stream.gpu->context);
  std::vector<std::size_t> offsets = ir::leaf_offsets(type, shape);
  auto allocation = std::make_shared<Allocation>(stream.gpu->pool, offsets.back(), stream.queue);
  offsets.pop_back();
  std::vector<void *> leaves;
  leaves.reserve(offsets.size());
  for (const std::size_t offset : offsets)
    leaves.push_back(to_pointer(allocation->address() + offset));
  return wrap(
      {type, shape, ir::element_count(shape), std::move(leaves), nullptr, stream.gpu, std::move(allocation)});
}

Array upload(const Storage &host, const GpuStream &stream) {
  const Current current(*stream.gpu->context);
  const Queue &queue = *stream.queue;
  Array array = allocate_array(host.type, host.shape, stream);
  for (std::size_t leaf = 0; host.count > 0 && leaf < host.leaves.size(); ++leaf)
    queue.driver().check(queue.driver().cuMemcpyHtoDAsync(to_address(array.data(leaf)), host.leaves[leaf],
                                                          host.leaf_bytes(leaf), queue.handle()),
                         "copy to the device");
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
  for (std::size_t leaf = 0; leaf < storage.leaves.size(); ++leaf)
    if (const Primitive primitive = type.leaves()[leaf];
        runtime::to_address(storage.leaves[leaf]) % size_of(primitive) != 0)
      fail(ErrorKind::InvalidArgument, "borrow: the address {} is not a multiple of {}, as {} needs on a GPU",
           storage.leaves[leaf], size_of(primitive), ir::name_of(primitive));
  storage.gpu = Access::impl(device);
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
  if (stream && !source.is_on(*Access::impl(*stream)->gpu))
    fail(ErrorKind::InvalidArgument,
         "to_host: the stream belongs to another device or context than the array");
  const runtime::Current current(*source.gpu->context);
  std::shared_ptr<const runtime::Queue> queue =
      source.allocation ? source.allocation->last_writer() : source.gpu->default_queue;
  if (stream)
    queue = Access::impl(*stream)->queue;
  if (source.allocation)
    source.allocation->will_read(queue);

  Array host = zeros(source.type, source.shape);
  const runtime::Driver &driver = queue->driver();
  for (std::size_t leaf = 0; source.count > 0 && leaf < source.leaves.size(); ++leaf)
    driver.check(driver.cuMemcpyDtoHAsync(host.data(leaf), runtime::to_address(source.leaves[leaf]),
                                          source.leaf_bytes(leaf), queue->handle()),
                 "copy to the host");
  queue->synchronize();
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
