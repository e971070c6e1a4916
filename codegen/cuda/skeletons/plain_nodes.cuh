// What the plain folds and scans share: a thread's own part of the tree, and a warp's place in line.
#pragma once

#include "board.cuh"
#include "plain_layout.h"
#include "runs.cuh"

namespace gridfold::device {

/// The nodes before an edge, by their heights.
template <class Op, bool SpansRow = Op::scans> struct PlainNodes {
  using Acc = typename Op::Acc;
  static constexpr int count = layout::kept_nodes(SpansRow);

  Op &op;
  Acc *nodes;
  /// A bit for each that is there.
  u32 heights = 0;

  GF_INLINE void put(int height, const Acc &node) {
    nodes[height] = node;
    heights |= 1U << height;
  }

  GF_INLINE Acc prepend(u32 which, Acc value) const {
#pragma unroll 1
    for (; which != 0; which &= which - 1)
      value = op.combine(nodes[lowest_bit(which)], value);
    return value;
  }

  /// Moves on to `edge`, past one element or block.
  GF_INLINE void push(const Acc &value, u32 edge) {
    const int height = lowest_bit(edge | (1U << (count - 1)));
    const u32 lower = heights & ((1U << height) - 1);
    heights ^= lower;
    put(height, prepend(lower, value));
  }

  // There must be a node for these two.

  GF_INLINE Acc total() const { return prepend(heights & (heights - 1), nodes[lowest_bit(heights)]); }

  /// Float sums nest right, and whatever else rounds nests left.
  GF_INLINE Acc running() const {
    if constexpr (Op::rounds) {
      Running<Op> left;
#pragma unroll 1
      for (u32 rest = heights; rest != 0; rest ^= 1U << highest_bit(rest))
        left.append(op, nodes[highest_bit(rest)]);
      if constexpr (Op::has_sums)
        Op::sum_leaves(left.value, total(), [](auto &own, const auto &right) { own = right; });
      return left.value;
    } else {
      return total();
    }
  }
};

template <class Op> GF_INLINE Ticket warp_ticket(Op &op) {
  Ticket ticket{};
  if (lane_index() == 0)
    ticket = ticket_of(draw(op.args.scratch), op.args.scratch, grid_size() * (block_size() / warp_size));
  return shuffle(ticket, 0);
}

} // namespace gridfold::device
