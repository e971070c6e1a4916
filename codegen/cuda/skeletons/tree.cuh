// The one tree in which folds and scans combine their elements, as docs/semantics.md defines it.
//
// A node of height h is the total of 2^h positions that start at a multiple of 2^h. Packs, rows, chunks and
// shares are all such runs, so a launch changes who computes a node, and never its value. An edge is the gap
// before a position. The nodes before an edge are one for each bit of its number.
#pragma once

#include "warp.cuh"

namespace gridfold::device {

/// The positions that hold a value. An end that lacks none costs no test.
template <bool LacksFront, bool LacksBack> struct Extent {
  int begin = 0;
  int end = 0;

  GF_INLINE bool starts_before(int edge) const { return !LacksFront || begin < edge; }
  GF_INLINE bool ends_after(int edge) const { return !LacksBack || edge < end; }
  GF_INLINE bool holds(int position) const { return starts_before(position + 1) && ends_after(position); }
};
using Whole = Extent<false, false>;
using Clipped = Extent<true, true>;

/// The parent of the two nodes that meet at `edge`. The operator never sees one that holds nothing.
template <class Op, class Held, class Acc>
GF_INLINE Acc join(Op &op, Held held, int edge, const Acc &left, const Acc &right) {
  if (!held.ends_after(edge))
    return left;
  if (!held.starts_before(edge))
    return right;
  return op.combine(left, right);
}

/// A bit for the height of each node before `edge` that holds anything from `begin` on.
GF_INLINE u32 heights_before(int edge, int begin) {
  return edge <= begin ? 0 : static_cast<u32>(edge) & (~0U >> leading_zeros(static_cast<u32>(edge ^ begin)));
}

/// For Sklansky's scan: the last lane of the sibling on the left of this lane's run of `distance` lanes, or
/// -1 if that run is itself on the left.
GF_INLINE int left_sibling(int lane, int distance) {
  return (lane & distance) != 0 ? (lane & -distance) - 1 : -1;
}

/// The total of one thread's nodes, which lie `stride` apart from `first`. It uses them up.
template <int Count, class Op, class Held, class Acc>
GF_INLINE Acc fold_nodes(Op &op, Held held, Acc *nodes, int first, int stride) {
#pragma unroll
  for (int distance = 1; distance < Count; distance *= 2)
#pragma unroll
    for (int i = 0; i < Count; ++i)
      if (i % (2 * distance) == 0)
        nodes[i] = join(op, held, first + ((i + distance) * stride), nodes[i], nodes[i + distance]);
  return nodes[0];
}

/// Each lane has a node of `stride` positions that ends at `edge`. It gets the greatest that ends there, up
/// to a power of two of `lanes`. So the last of those has their total.
template <class Op, class Held, class Acc, class Count>
GF_INLINE Acc sweep_up(Op &op, Held held, Acc value, Count lanes, int edge, int stride = 1) {
#pragma unroll(lanes_unroll<Count, Acc>)
  for (int distance = 1; distance < lanes; distance *= 2) {
    const Acc earlier = shuffle_up(value, distance);
    // This is `join`, as two conditions that stand alone. Nested, they would part the warp at each step.
    const int middle = edge - (distance * stride);
    const bool grows = (((lane_index() + 1) & ((2 * distance) - 1)) == 0) & held.starts_before(middle);
    if (grows & !held.ends_after(middle))
      value = earlier;
    if (grows & held.ends_after(middle))
      value = op.combine(earlier, value);
  }
  return value;
}

/// The nodes before the edge that a team of lanes has reached. They carry like the bits of a counter. Each
/// lane keeps those of its own heights, so no register is indexed.
template <class Acc, int Team = warp_size, int Heights = warp_size> struct Stack {
  static constexpr int layers = (Heights + Team - 1) / Team;

  Acc nodes[layers] = {};
  /// A bit for each node that is there.
  u32 heights = 0;

  static GF_INLINE int member() { return lane_index() % Team; }

  GF_INLINE Acc at(int height) const {
    Acc node = nodes[0];
#pragma unroll
    for (int layer = 1; layer < layers; ++layer)
      if (height / Team == layer)
        node = nodes[layer];
    return shuffle_in<Team>(node, height & (Team - 1));
  }

  /// Puts these nodes before the value of each lane that `has_value`, the nearest first.
  template <class Op> GF_INLINE Acc prepend(Op &op, u32 which, Acc value, bool has_value) const {
#pragma unroll 1
    for (; which != 0; which &= which - 1)
      if (const Acc node = at(lowest_bit(which)); has_value)
        value = op.combine(node, value);
    return value;
  }

  /// Moves on to `edge`, past a node that the member `holder` has.
  template <class Op> GF_INLINE void push(Op &op, const Acc &value, u32 edge, int holder = 0) {
    const int height = lowest_bit(edge | (1U << (Heights - 1)));
    const u32 lower = heights & ((1U << height) - 1);
    const Acc node = shuffle_in<Team>(prepend(op, lower, value, member() == holder), holder);
#pragma unroll
    for (int layer = 0; layer < layers; ++layer)
      if (height == (layer * Team) + member())
        nodes[layer] = node;
    heights = (heights ^ lower) | (1U << height);
  }

  /// In every lane. It must not be empty.
  template <class Op> GF_INLINE Acc total(Op &op) const {
    return prepend(op, heights & (heights - 1), at(lowest_bit(heights)), true);
  }
};

/// The total of the nodes from `first` up to `end`, at least one, that `node_at` gives in a team's first
/// lane.
template <int Team = warp_size, int Heights = warp_size, class Op, class NodeAt>
GF_INLINE typename Op::Acc fold_steps(Op &op, u32 first, u32 end, NodeAt node_at) {
  Stack<typename Op::Acc, Team, Heights> stack;
#pragma unroll 1
  for (u32 step = first;;) {
    const typename Op::Acc node = node_at(step);
    if (++step == end)
      return stack.prepend(op, stack.heights, node, stack.member() == 0);
    stack.push(op, node, step);
  }
}

} // namespace gridfold::device
