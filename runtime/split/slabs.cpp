#include "runtime/split/slabs.h"

#include "support/error.h"
#include "support/log.h"

#include <llvm/ADT/ScopeExit.h>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstring>

namespace gridfold::runtime::split {
namespace {

std::int64_t count_before(const Shape &shape, unsigned axis) {
  return ir::element_count({shape.begin(), shape.begin() + axis});
}

std::int64_t count_after(const Shape &shape, unsigned axis) {
  return ir::element_count({shape.begin() + axis + 1, shape.end()});
}

/// Between host arrays.
void copy_positions(const Array &from, const Range &range, const Array &to, std::int64_t first,
                    unsigned axis) {
  const std::int64_t outer = range.length() == 0 || from.size() == 0 ? 0 : count_before(from.shape(), axis);
  for (std::size_t leaf = 0; leaf < from.type().leaves().size(); ++leaf) {
    const std::size_t unit = count_after(from.shape(), axis) * size_of(from.type().leaves()[leaf]);
    const auto *source = static_cast<const char *>(from.data(leaf));
    auto *target = static_cast<char *>(to.data(leaf));
    for (std::int64_t row = 0; row < outer; ++row)
      std::memcpy(target + (((row * to.shape()[axis]) + first) * unit),
                  source + (((row * from.shape()[axis]) + range.first) * unit), range.length() * unit);
  }
}

} // namespace

Shape with_extent(Shape shape, unsigned axis, std::int64_t extent) {
  shape[axis] = extent;
  return shape;
}

std::size_t bytes_of(const Type &type, const Shape &shape) {
  return ir::element_count(shape) * ir::packed_size(type.leaves());
}

bool has_whole_slabs(const Shape &shape, unsigned axis) { return count_before(shape, axis) <= 1; }

Array slab_of(const Array &array, unsigned axis, const Range &range) {
  const Shape shape = with_extent(array.shape(), axis, range.length());
  if (shape == array.shape())
    return array;
  if (!has_whole_slabs(shape, axis)) {
    Array copy = host_place()->allocate(array.type(), shape, std::nullopt);
    copy_positions(array, range, copy, 0, axis);
    return copy;
  }
  Storage view = storage_of(trimmed(array, shape));
  for (std::size_t leaf = 0; view.count > 0 && leaf < view.leaves.size(); ++leaf)
    view.leaves[leaf] = static_cast<char *>(view.leaves[leaf]) +
                        (range.first * count_after(shape, axis) * size_of(view.type.leaves()[leaf]));
  return array_from(std::move(view));
}

void put_slab(const Array &slab, const Array &to, unsigned axis, std::int64_t first,
              const std::optional<Stream> &stream) {
  const Range range{0, slab.shape()[axis]};
  if (slab.size() == 0)
    return;
  if (!has_whole_slabs(to.shape(), axis))
    return copy_positions(slab.to_host(stream), range, to, first, axis);
  const Array view = slab_of(to, axis, range.moved(first));
  if (Place &place = *storage_of(to).place; place.is_host())
    storage_of(slab).place->download(slab, view, stream);
  else
    place.copy(moved_to(place, slab, stream), view, stream);
}

void append_bytes(const Array &host, std::string &bytes) {
  const Storage &storage = storage_of(host);
  for (std::size_t leaf = 0; storage.count > 0 && leaf < storage.leaves.size(); ++leaf)
    bytes.append(static_cast<const char *>(storage.leaves[leaf]), storage.leaf_bytes(leaf));
}

Array take_array(const Type &type, const Shape &shape, std::string_view &bytes) {
  if (bytes.size() < bytes_of(type, shape))
    internal_error("a rank has sent too little");
  Array host = host_place()->allocate(type, shape, std::nullopt);
  const Storage &storage = storage_of(host);
  for (std::size_t leaf = 0; leaf < storage.leaves.size(); ++leaf)
    bytes.remove_prefix(bytes.copy(static_cast<char *>(storage.leaves[leaf]), storage.leaf_bytes(leaf)));
  return host;
}

Array array_on_disk(const Type &type, const Shape &shape, const std::string &folder) {
  std::string place = folder.empty() ? environment("TMPDIR") : folder;
  if (place.empty())
    place = "/var/tmp";
  const std::vector<std::size_t> offsets = ir::leaf_offsets(type, shape);
  const std::size_t bytes = std::max<std::size_t>(offsets.back(), 1);
  const auto check = [&](int error) {
    if (error != 0)
      fail(ErrorKind::OutOfMemory,
           "split: an array of {} bytes does not fit the memory, and {} cannot take it: {}", bytes, place,
           std::generic_category().message(error));
  };
  std::string name = place + "/.gridfold.XXXXXX";
  const int file = mkostemp(name.data(), O_CLOEXEC);
  check(file < 0 ? errno : 0);
  const auto closer = llvm::make_scope_exit([&] { close(file); });
  unlink(name.c_str());
  // A full disk would otherwise be a signal, in the middle of a kernel.
  check(posix_fallocate(file, 0, static_cast<off_t>(bytes)));
  void *start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  check(start == MAP_FAILED ? errno : 0);
  std::shared_ptr<void> owner(start, [bytes](void *mapped) { munmap(mapped, bytes); });
  std::vector<void *> leaves(offsets.size() - 1);
  for (std::size_t leaf = 0; leaf < leaves.size(); ++leaf)
    leaves[leaf] = static_cast<char *>(start) + offsets[leaf];
  return Array::borrow_host(type, shape, std::move(leaves), std::move(owner));
}

} // namespace gridfold::runtime::split
