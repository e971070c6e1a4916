#include "ir/host_array.h"

#include "support/error.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <bit>
#include <cstdlib>
#include <cstring>

namespace gridfold::ir {

static_assert(std::endian::native == std::endian::little, "Bits holds a value in its first bytes");

namespace {
/// Each leaf starts on a cache line, so kernels can use their widest accesses.
constexpr std::size_t leaf_alignment = 128;
} // namespace

HostArray HostArray::allocate(const Type &type, const Shape &shape) {
  const std::vector<std::size_t> offsets = leaf_offsets(type, shape);
  HostArray array{type, shape, {}, {std::calloc(offsets.back() + 1, 1), std::free}};
  if (!array.owner)
    fail(ErrorKind::OutOfMemory, "allocate: the host has no room for {} bytes", offsets.back());
  for (std::size_t leaf = 0; leaf + 1 < offsets.size(); ++leaf)
    array.leaves.push_back(static_cast<char *>(array.owner.get()) + offsets[leaf]);
  return array;
}

Bits read_bits(Primitive type, const void *address) {
  Bits bits = 0;
  std::memcpy(&bits, address, size_of(type));
  return type == Primitive::Bool && bits != 0 ? 1 : bits;
}

Bits HostArray::get(std::size_t leaf, std::int64_t offset) const {
  const Primitive primitive = type.leaves()[leaf];
  return read_bits(primitive, static_cast<const char *>(leaves[leaf]) +
                                  (static_cast<std::size_t>(offset) * size_of(primitive)));
}

void HostArray::set(std::size_t leaf, std::int64_t offset, Bits bits) const {
  const std::size_t bytes = size_of(type.leaves()[leaf]);
  std::memcpy(static_cast<char *>(leaves[leaf]) + (static_cast<std::size_t>(offset) * bytes), &bits, bytes);
}

std::int64_t element_count(const Shape &shape, std::string_view operation) {
  if (llvm::any_of(shape, [](std::int64_t extent) { return extent < 0; }))
    fail(ErrorKind::InvalidShape, "{}: the shape {} has a negative extent", operation, spell_shape(shape));
  // Empty axes are left out of the check, so that every partial product is in range too.
  std::int64_t count = 1;
  for (const std::int64_t extent : shape)
    if (llvm::MulOverflow(count, std::max<std::int64_t>(extent, 1), count) != 0 || count > max_elements)
      fail(ErrorKind::InvalidShape, "{}: the shape {} is beyond the limit of 2^47 elements", operation,
           spell_shape(shape));
  return llvm::is_contained(shape, 0) ? 0 : count;
}

std::string spell_shape(const Shape &shape) {
  return fmt::format("[{}]", join(shape, [](std::int64_t extent) { return std::to_string(extent); }));
}

std::vector<std::size_t> leaf_offsets(const Type &type, const Shape &shape) {
  const auto count = static_cast<std::size_t>(element_count(shape));
  std::vector<std::size_t> offsets;
  std::size_t end = 0;
  for (const Primitive leaf : type.leaves()) {
    offsets.push_back(llvm::alignTo(end, leaf_alignment));
    end = offsets.back() + count * size_of(leaf);
  }
  offsets.push_back(end);
  return offsets;
}

} // namespace gridfold::ir
