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
  /// The same, but it starts at the height of a leap, from a multiple of that. `take` is to call a step for
  /// some positions, with a slot for the results.
  using Take = llvm::function_ref<void(Entry, std::int64_t from, std::int64_t count, std::int64_t result)>;
  void start_in_sheaves(std::int64_t from, std::int64_t to, Take take);
  /// Builds the levels above the elements, with nodes of up to `widest`. It returns the slot of the last,
  /// which is their total if that is wide enough.
  std::int64_t climb(std::int64_t widest = reversed_end);
  /// The same, but without those below the height of a leap. There must be a Leap step, and a whole leap.
  std::int64_t leap_and_climb();
  /// The same for whole leaps, if `take` is to fill both the elements' slots and those that it is given.
  std::int64_t climb_from_sheaves(llvm::function_ref<void(std::int64_t result)> take);
  /// The same, but it may skip any levels.
  std::int64_t total();
  /// After a climb, tells the worker where the levels are, for a chunk that starts at `origin`.
  void show_levels(std::int64_t origin);
  /// Turns each element into all up to its end, nested left, as in Brent and Kung's scan. The total's slot
  /// must hold that already, and `carry` all before the chunk.
  void descend(std::optional<std::int64_t> carry) const;

private:
  struct Level {
    /// The number of its first node, among all of that height.
    std::int64_t first;
    std::int64_t count;
    std::int64_t slot;
    int height = 0;
  };

  static constexpr std::int64_t most_levels = 24;

  /// Builds the level above one, from that slot on. It may be the same slot.
  Level raise(const Level &lower, std::int64_t slot) const;
  /// Raises what is left after some whole leaps to their height, at `slot`.
  void raise_rest(Level rest, std::int64_t slot) const;
  /// The same as three of `raise`.
  Level leap_from(const Level &lower, std::int64_t slot) const;

  const Combiner &combine_;
  Entry climb_;
  std::int64_t first_slot_;
  llvm::SmallVector<Level, 16> levels_;
  std::array<std::int32_t, most_levels> shown_ = {};
};

} // namespace gridfold::runtime::cpu
