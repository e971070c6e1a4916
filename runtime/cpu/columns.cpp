#include "runtime/cpu/columns.h"

#include "runtime/host_memory.h"

#include <llvm/Support/MathExtras.h>

#include <cstring>

namespace gridfold::runtime::cpu {

Columns::Columns(llvm::ArrayRef<Primitive> leaves, std::int64_t slots) {
  // The extra line keeps like slots out of one set of the cache.
  const auto room_for = [&](Primitive leaf) {
    return llvm::alignTo(slots * size_of(leaf), cache_line) + cache_line;
  };
  std::size_t bytes = 0;
  for (const Primitive leaf : leaves)
    bytes += room_for(leaf);
  memory_ = host_memory(bytes);
  for (char *next = static_cast<char *>(memory_.get()); const Primitive leaf : leaves)
    add(std::exchange(next, next + room_for(leaf)), size_of(leaf));
}

void Columns::add(void *start, std::size_t bytes_of_slot) {
  starts_.push_back(static_cast<char *>(start));
  bytes_.push_back(static_cast<std::uint8_t>(bytes_of_slot));
}

Columns Columns::slice(std::size_t first, std::size_t count) const {
  Columns part;
  part.memory_ = memory_;
  for (std::size_t leaf = first; leaf < first + count; ++leaf)
    part.add(starts_[leaf], bytes_[leaf]);
  return part;
}

void Columns::copy_leaf(std::size_t leaf, std::int64_t from, const Columns &target, std::int64_t to,
                        std::int64_t count) const {
  // Most copies are of one slot, which needs no call.
  if (count == 1)
    with_word(bytes_[leaf],
              [&](auto word) { std::memmove(target.at(leaf, to), at(leaf, from), sizeof word); });
  else
    std::memmove(target.at(leaf, to), at(leaf, from), count * bytes_[leaf]);
}

void Columns::copy(std::int64_t from, const Columns &target, std::int64_t to, std::int64_t count) const {
  for (std::size_t leaf = 0; leaf < size(); ++leaf)
    copy_leaf(leaf, from, target, to, count);
}

void Columns::fill(std::int64_t from, std::int64_t to, std::int64_t count) const {
  copy(from, to);
  for (std::int64_t done = 1; done < count; done *= 2)
    copy(to, to + done, std::min(done, count - done));
}

void Columns::clear(std::int64_t slot, std::int64_t count) const {
  for (std::size_t leaf = 0; leaf < size(); ++leaf)
    std::memset(at(leaf, slot), 0, count * bytes_[leaf]);
}

} // namespace gridfold::runtime::cpu
