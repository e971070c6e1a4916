// The total of one chunk, for the folds and for a scan's tile totals.
#pragma once

#include "chunk.cuh"

namespace gridfold::device {

/// Adding -0 changes nothing, so sums may be padded with it, and then need no test at each node.
template <class Op> GF_INLINE typename Op::Acc empty_sums() {
  typename Op::Acc empty = {};
  if constexpr (Op::has_sums)
    Op::sum_leaves(empty, empty, []<class T>(T &leaf, const T &) { leaf = -T{0}; });
  return empty;
}

/// What `leaf` gives if a slot holds an element. Otherwise it is nonsense, but for `empty_sums`.
template <class Op, class Leaf> GF_INLINE typename Op::Acc leaf_or_empty(bool holds, Leaf leaf) {
  if constexpr (!Op::harmless) {
    if (holds)
      return leaf();
    return empty_sums<Op>();
  } else if constexpr (Op::has_sums) {
    return Op::choose(holds, leaf(), empty_sums<Op>());
  } else {
    return leaf();
  }
}

/// This lane's leaves of a row.
template <class Op, class Chunk> GF_INLINE void take_pack(Chunk &chunk, int row, typename Op::Acc *leaves) {
#pragma unroll
  for (int k = 0; k < Op::width; ++k) {
    if (chunk.computes(row, k))
      leaves[k] = leaf_or_empty<Op>(chunk.holds(row, k), [&] { return chunk.leaf(row, k); });
    else
      leaves[k] = empty_sums<Op>();
  }
}

/// Folding each row across the team would take 5 shuffles a row. Instead, neighbouring lanes trade rows: one
/// takes both halves of the even row, the other of the odd row. That halves the rows in each lane, for `rows
/// + 4` in all.
template <class Op, class Chunk, class Held>
GF_INLINE typename Op::Acc fold_in_order(Op &op, Chunk &chunk, Held held) {
  using Acc = typename Op::Acc;
  constexpr int rows = Chunk::count;
  constexpr int traded = rows < Chunk::team ? rows : Chunk::team;
  const int lane = Chunk::member();
  // Where the lanes at `distance` meet, in the row that this lane then has as its `nth`.
  const auto edge_at = [&](int distance, int share, int nth) {
    return (((nth * share) + (lane & (share - 1))) * Chunk::row_size) +
           (((lane & (-2 * distance)) + distance) * Op::width);
  };
  Acc part[rows];
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    Acc leaves[Op::width];
    take_pack<Op>(chunk, row, leaves);
    part[row] = fold_nodes<Op::width>(op, held, leaves, Chunk::position(row, 0), 1);
  }
#pragma unroll
  for (int distance = 1; distance < traded; distance *= 2) {
    const bool upper = (lane & distance) != 0;
#pragma unroll
    for (int pair = 0; pair < rows / 2; ++pair) {
      if (pair >= rows / (2 * distance))
        continue;
      const Acc even = part[2 * pair];
      const Acc odd = part[(2 * pair) + 1];
      const Acc other = shuffle_xor(Op::choose(upper, even, odd), distance);
      part[pair] = join(op, held, edge_at(distance, 2 * distance, pair), Op::choose(upper, other, even),
                        Op::choose(upper, odd, other));
    }
  }
  // A lane now has `traded` lanes' worth of every `traded`th row. Finish each row, then join the rows.
#pragma unroll
  for (int nth = 0; nth < rows / traded; ++nth) {
#pragma unroll step_unroll < Acc>
    for (int distance = traded; distance < Chunk::team; distance *= 2)
      if (const Acc later = shuffle_down(part[nth], distance); (lane & ((2 * distance) - 1)) < traded)
        part[nth] = join(op, held, edge_at(distance, traded, nth), part[nth], later);
#pragma unroll step_unroll < Acc>
    for (int distance = 1; distance < traded; distance *= 2)
      if (const Acc later = shuffle_down(part[nth], distance);
          (lane & ((2 * distance) - 1)) == 0 && lane < traded)
        part[nth] = join(op, held, ((nth * traded) + lane + distance) * Chunk::row_size, part[nth], later);
  }
  if (rows > traded && lane == 0)
    part[0] = fold_nodes<rows / traded>(op, held, part, 0, traded * Chunk::row_size);
  return part[0];
}

/// In the team's first lane.
template <class Op, class Chunk> GF_INLINE typename Op::Acc fold_loaded_chunk(Op &op, Chunk &chunk) {
  if constexpr (Op::commutes && Chunk::is_full) {
    Running<Op> own;
    chunk.append_to(own);
    return warp_fold(op, own.value, AllLanes());
  } else if constexpr (Op::only_sums && !Op::segmented) {
    return fold_in_order(op, chunk, Whole());
  } else {
    return fold_in_order(op, chunk, chunk.held());
  }
}

/// The total of the chunk at `start`, which has empty slots and at least one element, in lane 0.
template <class Op> GF_INLINE typename Op::Acc fold_partial_chunk(Op &op, i64 start) {
  const PartialChunk<Op> chunk{op, start};
  chunk.prefetch();
  return fold_steps(op, chunk.first_row, chunk.end_row, [&](u32 number) {
    PartialRow<Op> row = chunk.row(static_cast<int>(number));
    row.template load_for_fold<Reuse::Unknown>();
    return fold_loaded_chunk(op, row);
  });
}

} // namespace gridfold::device
