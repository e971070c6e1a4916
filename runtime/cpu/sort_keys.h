// A sort's keys, as unsigned integers that rise with them.
#pragma once

#include "runtime/cpu/moves.h"

#include <bit>

namespace gridfold::runtime::cpu {

/// Some keys lie from `least` to `greatest`.
struct KeyBounds {
  std::uint64_t least = ~std::uint64_t{0};
  std::uint64_t greatest = 0;

  void include(std::uint64_t key) {
    least = std::min(least, key);
    greatest = std::max(greatest, key);
  }
  /// How many bits a key has once `least` is taken from it.
  int width() const { return static_cast<int>(std::bit_width(greatest - least)); }
};

/// One leaf of the keys. Both zeros are equal, and all NaNs are the greatest.
class KeyOrder {
public:
  explicit KeyOrder(Primitive type);

  KeyBounds widest() const { return {0, ~std::uint64_t{0} >> (64 - (8 * bytes_))}; }

  /// Calls `visit` with a function that gives the key in a slot of this column.
  template <class Visit> void with_reader(const char *column, const Visit &visit) const {
    with_word(bytes_, [&]<class Word>(Word) {
      const auto *keys = reinterpret_cast<const Word *>(column);
      if (infinity_ == 0)
        visit([keys, flipped = static_cast<Word>(flipped_)](std::int64_t slot) -> std::uint64_t {
          return static_cast<Word>(read_at(keys + slot) ^ flipped);
        });
      else if constexpr (sizeof(Word) > 1)
        visit([keys, infinity = static_cast<Word>(infinity_)](std::int64_t slot) -> std::uint64_t {
          constexpr auto sign = static_cast<Word>(Word{1} << ((8 * sizeof(Word)) - 1));
          const Word bits = read_at(keys + slot);
          // Signs are random, so this must not branch on one.
          const auto magnitude = static_cast<Word>(bits & (sign - 1));
          const auto negative = static_cast<Word>(0 - (bits >> ((8 * sizeof(Word)) - 1)));
          return static_cast<Word>(magnitude > infinity ? sign + infinity + 1
                                                        : sign + ((magnitude ^ negative) - negative));
        });
    });
  }

private:
  std::size_t bytes_;
  ir::Bits flipped_;
  /// 0 unless it is a float.
  ir::Bits infinity_;
};

/// Puts slots that fit a cache in the stable order of their keys.
class SlotSorter {
public:
  static constexpr std::int64_t most_slots = 1 << 16;

  /// The first leaves of any columns are those keys.
  explicit SlotSorter(llvm::ArrayRef<KeyOrder> orders) : orders_(orders) {}

  /// The slots count from `first`. All are equal before the leaf `key`, which is within `bounds`.
  std::span<const std::uint16_t> order_of(const Columns &columns, std::int64_t first, std::int64_t count,
                                          std::size_t key, KeyBounds bounds);
  /// Memory for whatever the caller likes, until the next call.
  char *room(std::size_t bytes) {
    room_.resize(std::max(room_.size(), bytes));
    return room_.data();
  }

private:
  using Slots = std::span<std::uint16_t>;

  void sort(Slots slots, std::size_t key, KeyBounds bounds);
  void sort_few(Slots slots, std::size_t key);
  void sort_by_prefixes(Slots slots, int bits);
  void sort_by_next(Slots slots, std::size_t key);

  llvm::ArrayRef<KeyOrder> orders_;
  const Columns *columns_ = nullptr;
  std::int64_t first_ = 0;
  std::vector<std::uint16_t> slots_;
  /// For each slot, the leading bits of its key.
  std::vector<std::uint32_t> prefixes_;
  std::vector<std::uint32_t> halfway_;
  std::vector<std::uint32_t> counts_;
  std::vector<char> room_;
};

/// Bounds on the keys that `read` gives for the numbers below a count. They are `known`, if a few of the keys
/// show that those are near enough.
template <class Read> KeyBounds bounds_of(std::int64_t count, KeyBounds known, Read read) {
  constexpr std::int64_t few = 64;
  KeyBounds found;
  for (std::int64_t i = 0; i < std::min(count, few); ++i)
    found.include(read(i));
  if (count > few && found.width() > 0 && found.width() == known.width())
    return known;
#pragma GCC unroll 2
  for (std::int64_t i = few; i < count; ++i)
    found.include(read(i));
  return found;
}

} // namespace gridfold::runtime::cpu
