// The tree over one chunk, a level at a time, so that each level is a loop of vectors. The levels lie one
// after another in a thread's columns. A node at either end that lacks a sibling moves up as it is.
#pragma once

#include "runtime/cpu/spine.h"

namespace gridfold::runtime::cpu {

/// How many nodes a Leap step takes at once.
constexpr std::int64_t least_leap = std::int64_t{codegen::cpu::leap} * codegen::cpu::tree_lanes;

class ChunkTree {
public:
  /// For chunks of up to that many elements.
  static std::int64_t slots_for(std::int64_t elements);

  /// `first_slot` is a multiple of `least_chunk`.
  ChunkTree(const Combiner &combine, Entry climb, std::int64_t first_slot)
      : combine_(combine), climb_(climb), first_slot_(first_slot) {}

  /// Starts on the positions from `from` up to `to`, and returns the slot for the first. The slots have the
  /// positions' alignment, and there is room around them to make up whole blocks of `least_chunk`.
  std::int64_t start(std::int64_t from, std::int64_t to);
  /// Builds the levels above the elements, and returns the slot with their total.
  std::int64_t climb();
  /// The same, but it may skip levels.
  std::int64_t total();
  /// After `climb`, puts the totals of some segments in the slots from `result` on. `edges` are those of the
  /// segments less `origin`, at which the chunk starts. Both have room for a whole number of vectors.
  void total_between(std::int64_t origin, const std::int32_t *edges, std::int64_t count, std::int64_t seed,
                     std::int64_t result) const;
  /// Turns each element into all up to its end, nested left, as in Brent and Kung's scan. The total's slot
  /// must hold that already, and `carry` all before the chunk.
  void descend(std::optional<std::int64_t> carry) const;

private:
  struct Level {
    /// The number of its first node, among all of that height.
    std::int64_t first;
    std::int64_t count;
    std::int64_t slot;
  };

  /// Builds the level above one, from that slot on. It may be the same slot.
  Level raise(const Level &lower, std::int64_t slot) const;

  const Combiner &combine_;
  Entry climb_;
  std::int64_t first_slot_;
  llvm::SmallVector<Level, 16> levels_;
};

} // namespace gridfold::runtime::cpu
