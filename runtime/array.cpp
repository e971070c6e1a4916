#include "runtime/storage.h"

#include "runtime/host_room.h"
#include "runtime/strides.h"
#include "support/error.h"
#include "support/text.h"

#include <gridfold/typed/buffer.h>

#include <llvm/ADT/STLExtras.h>

namespace gridfold {

namespace runtime {
namespace {

class HostPlace final : public Place {
public:
  HostPlace() : Place(nullptr) {}

  std::optional<Device> device() override { return std::nullopt; }
  bool accepts(const Stream &) const override { return true; }
  std::optional<Stream> own_stream(const std::optional<Stream> &stream) override { return stream; }
  bool is_capturing(const std::optional<Stream> &) const override { return false; }
  void wait(const std::optional<Stream> &) override {}

  std::size_t free_bytes() override { return free_host_bytes(); }
  Array allocate(const Type &type, const Shape &shape, const std::optional<Stream> &) override {
    const std::vector<std::size_t> offsets = ir::leaf_offsets(type, shape);
    return array_in(host_memory(offsets.back()), type, shape, offsets);
  }
  Array upload(const Array &host, const std::optional<Stream> &) override { return copy_on_host(host); }
  Array download(const Array &array, const std::optional<Stream> &) override { return array; }
  void download(const Array &array, const Array &host, const std::optional<Stream> &stream) override {
    copy(array, host, stream);
  }
  void copy(const Array &from, const Array &to, const std::optional<Stream> &) override {
    copy_on_host(storage_of(from).leaves, to);
  }
};

} // namespace

Array array_from(Storage storage) {
  return detail::Access::wrap<Array>(std::make_shared<const Storage>(std::move(storage)));
}

Array array_in(std::shared_ptr<void> memory, const Type &type, const Shape &shape,
               const std::vector<std::size_t> &offsets) {
  std::vector<void *> leaves(offsets.size() - 1);
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf)
    leaves[leaf] = static_cast<char *>(memory.get()) + offsets[leaf];
  return Array::borrow_host(type, shape, std::move(leaves), std::move(memory));
}

const std::shared_ptr<Place> &host_place() {
  // Never destroyed, since arrays may outlive static destructors. With no owner, a copy counts no references.
  static const auto *const host = new std::shared_ptr<Place>(std::shared_ptr<void>(), new HostPlace());
  return *host;
}

Storage borrowed(const Type &type, const Shape &shape, std::vector<void *> leaves,
                 std::shared_ptr<void> owner, std::shared_ptr<Place> place) {
  const std::int64_t count = ir::element_count(shape, "borrow");
  if (leaves.size() != type.leaves().size())
    fail(ErrorKind::InvalidArgument, "borrow: {} needs {}, one for each leaf, but got {}", type.str(),
         count_of(type.leaves().size(), "pointer"), leaves.size());
  if (count > 0 && llvm::is_contained(leaves, nullptr))
    fail(ErrorKind::InvalidArgument, "borrow: got a null pointer for {}", count_of(count, "element"));
  return {type, shape, count, std::move(leaves), std::move(owner), std::move(place), nullptr};
}

Array moved_to(Place &place, const Array &array, const std::optional<Stream> &stream) {
  if (storage_of(array).is_on(place))
    return array;
  const Array host = array.to_host();
  return place.is_host() ? host : place.upload(host, stream);
}

Array trimmed(const Array &array, const Shape &shape) {
  if (shape == array.shape())
    return array;
  Storage storage = storage_of(array);
  const std::int64_t capacity = std::exchange(storage.count, ir::element_count(shape));
  if (storage.count > capacity)
    internal_error("an output is longer than its capacity");
  storage.shape = shape;
  return array_from(std::move(storage));
}

bool is_same_memory(const Array &a, const Array &b) {
  const Storage &first = storage_of(a);
  const Storage &second = storage_of(b);
  return first.count > 0 && first.leaves == second.leaves && first.type == second.type &&
         first.shape == second.shape && first.strides == second.strides;
}

Array read_only(const Array &array) {
  Storage storage = storage_of(array);
  storage.is_read_only = true;
  return array_from(std::move(storage));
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
  Array copy = host_place()->allocate(host.type(), host.shape(), std::nullopt);
  copy_on_host(storage_of(host).leaves, copy);
  return copy;
}

} // namespace runtime

Array Array::zeros(const Type &type, const Shape &shape) {
  ir::HostArray host = ir::HostArray::allocate(type, shape);
  return borrow_host(type, shape, std::move(host.leaves), std::move(host.owner));
}

Array Array::borrow_host(const Type &type, const Shape &shape, std::vector<void *> leaves,
                         std::shared_ptr<void> owner) {
  return runtime::array_from(
      runtime::borrowed(type, shape, std::move(leaves), std::move(owner), runtime::host_place()));
}

const Type &Array::type() const { return impl_->type; }
const Shape &Array::shape() const { return impl_->shape; }
std::int64_t Array::size() const { return impl_->count; }

std::optional<Device> Array::device() const { return impl_->place->device(); }

void *Array::data(std::size_t leaf) const {
  if (leaf >= impl_->leaves.size())
    fail(ErrorKind::InvalidArgument, "data: {} has no leaf {}", impl_->type.str(), leaf);
  return impl_->leaves[leaf];
}

Array Array::to_host(const std::optional<Stream> &stream) const {
  return impl_->strides.empty() ? impl_->place->download(*this, stream) : runtime::gathered(*this, stream);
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
