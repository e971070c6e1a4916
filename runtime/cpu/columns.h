#pragma once

#include "ir/primitive.h"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>

#include <memory>

namespace gridfold::runtime::cpu {

/// Calls `visit` with a zero of the unsigned type of that many bytes.
template <class Visit> void with_word(std::size_t bytes, const Visit &visit) {
  switch (bytes) {
  case 1: visit(std::uint8_t{}); break;
  case 2: visit(std::uint16_t{}); break;
  case 4: visit(std::uint32_t{}); break;
  default: visit(std::uint64_t{});
  }
}

/// An array for each leaf of a value, as a step takes them. Copies share the memory.
class Columns {
public:
  Columns() = default;
  /// With new memory, which holds nothing yet.
  Columns(llvm::ArrayRef<Primitive> leaves, std::int64_t slots);

  /// Adds one in memory that outlives this.
  void add(void *start, std::size_t bytes_of_slot);
  Columns slice(std::size_t first, std::size_t count) const;

  std::size_t size() const { return starts_.size(); }
  std::size_t bytes_of(std::size_t leaf) const { return bytes_[leaf]; }
  char *const *starts() const { return starts_.data(); }
  template <class T = char> T *at(std::size_t leaf, std::int64_t slot = 0) const {
    return reinterpret_cast<T *>(starts_[leaf] + (slot * bytes_[leaf]));
  }

  void copy_leaf(std::size_t leaf, std::int64_t from, const Columns &target, std::int64_t to,
                 std::int64_t count) const;
  void copy(std::int64_t from, const Columns &target, std::int64_t to, std::int64_t count = 1) const;
  void copy(std::int64_t from, std::int64_t to, std::int64_t count = 1) const {
    copy(from, *this, to, count);
  }
  /// Repeats one slot.
  void fill(std::int64_t from, std::int64_t to, std::int64_t count) const;
  void clear(std::int64_t slot, std::int64_t count = 1) const;

private:
  llvm::SmallVector<char *, 4> starts_;
  llvm::SmallVector<std::uint8_t, 8> bytes_;
  std::shared_ptr<void> memory_;
};

} // namespace gridfold::runtime::cpu
