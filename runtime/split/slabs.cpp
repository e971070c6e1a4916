#include "runtime/split/slabs.h"

#include "support/error.h"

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

} // namespace gridfold::runtime::split
