// The fold of one chunk, for the fold skeleton and for a scan's tile totals.
#pragma once

#include "chunk.cuh"

namespace gridfold::device {

/// The fold of all this lane's elements, which are not adjacent: the operator must commute.
template <class Op> GF_INLINE typename Op::Acc fold_lane(FullChunk<Op> &chunk) {
  Running<Op> total;
#pragma unroll
  for (int row = 0; row < Op::rows; ++row)
    chunk.append_pack(total, row);
  return total.value;
}

/// Folding each row across the warp would take 5 shuffles a row. Instead, neighbouring lanes trade rows: one
/// takes both halves of the even row, the other of the odd row. That halves the rows in each lane, for `rows
/// + 4` in all.
template <class Op> GF_INLINE typename Op::Acc fold_in_order(Op &op, FullChunk<Op> &chunk) {
  using Acc = typename Op::Acc;
  constexpr int rows = Op::rows;
  const int lane = lane_index();
  Acc part[rows];
#pragma unroll
  for (int row = 0; row < rows; ++row) {
    Running<Op> pack;
    chunk.append_pack(pack, row);
    part[row] = pack.value;
  }
#pragma unroll
  for (int distance = 1; distance < rows; distance *= 2) {
    const bool upper = (lane & distance) != 0;
#pragma unroll
    for (int pair = 0; pair < rows / 2; ++pair) {
      if (pair >= rows / (2 * distance))
        continue;
      const Acc even = part[2 * pair];
      const Acc odd = part[(2 * pair) + 1];
      const Acc other = shuffle_xor(Op::choose(upper, even, odd), distance);
      part[pair] = op.combine(Op::choose(upper, other, even), Op::choose(upper, odd, other));
    }
  }
  // Lane l now holds `rows` lanes' worth of row l % rows. Finish each row, then join the rows.
  Acc value = part[0];
#pragma unroll step_unroll < Acc>
  for (int distance = rows; distance < warp_size; distance *= 2) {
    const Acc later = shuffle_down(value, distance);
    if (lane % (2 * distance) < rows)
      value = op.combine(value, later);
  }
  return warp_fold(op, value, Lanes<rows>());
}

/// In lane 0.
template <class Op> GF_INLINE typename Op::Acc fold_loaded_chunk(Op &op, FullChunk<Op> &chunk) {
  if constexpr (Op::commutes)
    return warp_fold(op, fold_lane(chunk), AllLanes());
  else
    return fold_in_order(op, chunk);
}

/// The fold of the full chunk at `start`, in lane 0.
template <Reuse Hint, class Op> GF_INLINE typename Op::Acc fold_full_chunk(Op &op, i64 start) {
  FullChunk<Op> chunk(op, start);
  chunk.template load_for_fold<Hint>();
  return fold_loaded_chunk(op, chunk);
}

/// Appends the chunk at `start`, which may have empty slots, to lane 0's running value.
template <class Op> GF_INLINE void append_partial_chunk(Op &op, Running<Op> &running, i64 start) {
  for_each_partial_row(op, start, [&](PartialRow<Op> &row) {
    row.template load_for_fold<Reuse::Unknown>();
    Running<Op> pack;
    row.append_pack(pack, 0);
    const typename Op::Acc total = warp_fold(op, pack.value, row.lanes());
    if (lane_index() == 0)
      running.append(op, total);
  });
}

} // namespace gridfold::device
