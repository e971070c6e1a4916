// Map: each warp loads a chunk, computes it and stores it, then strides on by the grid.
#pragma once

#include "chunk.cuh"

namespace gridfold::device {

/// Calls `visit` on each of this warp's chunks or partial rows, once it is loaded.
template <class Op, class Visit> GF_INLINE void for_each_chunk(Op &op, Visit visit) {
  const auto load_and_visit = [&](auto &rows) {
    rows.template load_all<Reuse::Unknown>();
    visit(rows);
  };
  const int warps = block_size() / warp_size;
  i64 start = (block_index() * warps + op.warp) * chunk_size<Op>;
#pragma unroll 1
  for (; is_full(op, start); start += grid_size() * warps * chunk_size<Op>) {
    FullChunk<Op> chunk(op, start);
    load_and_visit(chunk);
  }
  for_each_partial_row(op, start, [&](PartialRow<Op> &row, int) { load_and_visit(row); });
}

template <class Op> GF_INLINE void map(Op &op) {
  for_each_chunk(op, [](auto &rows) { rows.emit_all(); });
}

} // namespace gridfold::device
