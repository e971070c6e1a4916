// The running sums of a chunk's floats, nested right: each is the tree's total of all up to it.
//
// That is Sklansky's scan. From the lowest level up, each left child is put before every value of its
// sibling. It takes log n additions for an element, which memory hides. In return a sum of non-negative terms
// never falls, and a zero leaves it as it was. With segments, a value stops taking them at its head.
#pragma once

#include "chunk_fold.cuh"

namespace gridfold::device {

/// It touches only the accumulator's sum leaves.
template <class Op, class Chunk> class RunningSums {
public:
  using Acc = typename Op::Acc;

  /// Scans a row. Its empty slots hold `empty_sums`.
  GF_INLINE void take(int row, const Acc *leaves) {
    Acc(&sums)[width + 1] = sums_[row];
    sums[0] = empty_sums<Op>();
    // Whether a head lies within the run that each value covers so far.
    bool is_cut[width];
    int open = width;
#pragma unroll
    for (int k = width - 1; k >= 0; --k) {
      sums[k + 1] = leaves[k];
      is_cut[k] = restarts(leaves[k]);
      open = is_cut[k] ? k : open;
    }
#pragma unroll
    for (int distance = 1; distance < width; distance *= 2) {
#pragma unroll
      for (int k = 0; k < width; ++k) {
        if ((k & distance) == 0)
          continue;
        if (!is_cut[k])
          add(sums[k & -distance], sums[k + 1]);
        is_cut[k] |= is_cut[(k & -distance) - 1];
      }
    }

    const int lane = Chunk::member();
    u32 earlier_heads = 0;
    if constexpr (Op::segmented) {
      open_[row] = open;
      const u32 lanes = ballot(is_cut[width - 1]);
      rows_with_heads_ |= lanes != 0 ? 1U << row : 0;
      earlier_heads = lanes & ((1U << lane) - 1);
    }
    const int from = highest_bit(earlier_heads | 1);
#pragma unroll step_unroll < Acc>
    for (int distance = 1; distance < Chunk::team; distance *= 2) {
      const int sibling = left_sibling(lane, distance);
      const Acc left = from_lane(sums[width], sibling);
      // A choice here leaves each addition one condition, which all levels share.
      if constexpr (Op::segmented)
        prepend_to(row, Op::choose(sibling >= from, left, empty_sums<Op>()));
      else if ((lane & distance) != 0)
        prepend_to(row, left);
    }
    if (earlier_heads != 0)
      open_[row] = closed;
  }

  /// Joins the rows, and gives every lane their total in its sum leaves.
  GF_INLINE void close(Acc &total) {
#pragma unroll
    for (int distance = 1; distance < count; distance *= 2) {
      Acc left = {};
#pragma unroll
      for (int row = 0; row < count; ++row) {
        if ((row & distance) == 0)
          continue;
        if (row % distance == 0)
          left = from_lane(sums_[row - 1][width], Chunk::team - 1);
        prepend_to(row, left);
        if (((rows_with_heads_ >> (row & (-2 * distance))) & ((1U << distance) - 1)) != 0)
          open_[row] = closed;
      }
    }
    copy(from_lane(sums_[count - 1][width], Chunk::team - 1), total);
    if constexpr (Op::segmented)
      total.restarts = rows_with_heads_;
  }

  /// Takes a stack of nodes that come before the chunk, up to one in which a segment starts.
  template <class Nodes> GF_INLINE void prepend(const Nodes &nodes) {
    if (nodes.heights == 0 || has_restarted_)
      return;
    // A long segment has many nodes, and its chunks need no test of each value.
    if (!Op::segmented || (Chunk::is_full && rows_with_heads_ == 0)) {
      for_each_node(nodes, [&](const Acc &left) {
#pragma unroll
        for (int row = 0; row < count; ++row)
          prepend_to<false>(row, left);
      });
      return;
    }
    // The tests of one row fit the predicate registers, and no row after a head takes anything.
#pragma unroll
    for (int row = 0; row < count; ++row)
      if ((rows_with_heads_ & ((1U << row) - 1)) == 0)
        for_each_node(nodes, [&](const Acc &left) { prepend_to(row, left); });
  }

  /// Sets the sum leaves of the values before and after each of this lane's elements of a row.
  GF_INLINE void fill(int row, Acc *edges) const {
#pragma unroll
    for (int k = 0; k <= width; ++k)
      copy(sums_[row][k], edges[k]);
  }

private:
  static constexpr int count = Chunk::count;
  static constexpr int width = Op::width;
  static constexpr int closed = -1;

  static GF_INLINE bool restarts(const Acc &value) {
    if constexpr (Op::segmented)
      return value.restarts != 0;
    else
      return false;
  }

  static GF_INLINE void add(const Acc &left, Acc &right) {
    Op::sum_leaves(right, left, [](auto &sum, auto earlier) { sum = earlier + sum; });
  }

  static GF_INLINE void copy(const Acc &from, Acc &to) {
    Op::sum_leaves(to, from, [](auto &leaf, auto sum) { leaf = sum; });
  }

  static GF_INLINE Acc from_lane(const Acc &value, int lane) {
    Acc moved = {};
    Op::sum_leaves(moved, value, [=](auto &leaf, auto sum) { leaf = shuffle_in<Chunk::team>(sum, lane); });
    return moved;
  }

  template <bool HasHeads = Op::segmented> GF_INLINE void prepend_to(int row, const Acc &left) {
#pragma unroll
    for (int k = 0; k <= width; ++k)
      if (!HasHeads || k <= open_[row])
        add(left, sums_[row][k]);
  }

  template <class Nodes, class Visit> GF_INLINE void for_each_node(const Nodes &nodes, Visit visit) {
    // Each node is fetched while the one before it is added. The fetch after the last is of any height.
    u32 heights = nodes.heights;
    Acc next = nodes.at(lowest_bit(heights));
#pragma unroll 1
    for (has_restarted_ = false; heights != 0 && !has_restarted_;) {
      const Acc left = next;
      heights &= heights - 1;
      next = nodes.at(lowest_bit(heights));
      visit(left);
      has_restarted_ = restarts(left);
    }
  }

  /// For each row, the value before this lane's pack, and then after each of its elements.
  Acc sums_[count][width + 1];
  /// The last of those that no head has cut off yet.
  int open_[count] = {};
  u32 rows_with_heads_ = 0;
  bool has_restarted_ = false;
};

} // namespace gridfold::device
