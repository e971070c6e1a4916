#pragma once

#include "runtime/cpu/worker.h"

#include <bit>

namespace gridfold::runtime::cpu {

/// An operator, on one thread's columns.
struct Combiner {
  Worker &worker;
  Columns columns;
  Entry step = Entry::Combine;

  void operator()(std::int64_t first, std::int64_t second, std::int64_t result,
                  std::int64_t count = 1) const {
    worker.call(step, columns, count, first, second, result);
  }
};

/// The greatest nodes of the tree before an edge, in falling heights: what ir/interpreter/tree_totals.h
/// keeps. A node is a strip of slots, one for each of the runs that go through their trees side by side.
class Spine {
public:
  using Heights = llvm::SmallVector<std::uint8_t, 64>;

  /// For runs of up to `length` elements, and `room` of them side by side.
  static std::int64_t slots_for(std::int64_t length, std::int64_t room) {
    return 2 * room * (static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(length))) + 2);
  }

  /// If it `nests_left`, it also keeps all up to the end of each node, as a scan combines that.
  Spine(const Combiner &combine, std::int64_t first_slot, std::int64_t room, bool nests_left)
      : combine_(combine), first_slot_(first_slot), room_(room), nests_left_(nests_left) {}

  void restart(std::int64_t lanes = 1) {
    lanes_ = lanes;
    heights.clear();
  }

  std::int64_t node(std::size_t number) const {
    return first_slot_ + (2 * room_ * static_cast<std::int64_t>(number));
  }
  /// Where the value for `push` goes.
  std::int64_t next() const { return node(heights.size()); }
  /// Moves on to `edge`, past elements whose total is in `next`.
  void push(std::int64_t edge);

  // There must be a node for these two.

  /// The slot with all the nodes nested left.
  std::int64_t prefix() const { return node(heights.size() - 1) + room_; }
  /// Nests them right, and returns the slot with that: `spare`, unless there is just one.
  std::int64_t total(std::int64_t spare) const;

  Heights heights;

private:
  const Combiner &combine_;
  std::int64_t first_slot_;
  std::int64_t room_;
  bool nests_left_;
  std::int64_t lanes_ = 1;
};

inline std::uint8_t height_at(std::int64_t edge) {
  return static_cast<std::uint8_t>(std::countr_zero(static_cast<std::uint64_t>(edge)));
}

/// Positions on the tree rise in the order of travel. A reversed run's count back from here, which every
/// block divides.
constexpr std::int64_t reversed_end = std::int64_t{1} << 60;

} // namespace gridfold::runtime::cpu
