// Map: each warp loads a chunk, computes it and stores it, then strides on by the grid.
#pragma once

#include "chunk.cuh"

namespace gridfold::device {

template <class Op, bool Full> GF_INLINE void map_rows(Rows<Op, Full> &rows) {
  rows.template load_all<Reuse::Unknown>();
#pragma unroll
  for (int row = 0; row < Rows<Op, Full>::count; ++row) {
    typename Op::Out out;
#pragma unroll
    for (int k = 0; k < Op::width; ++k)
      if (rows.holds(k))
        rows.emit(out, row, k, {}, {});
    rows.template store<Reuse::Unknown>(out, row);
  }
}

template <class Op> GF_INLINE void map(Op &op) {
  const int warps = block_size() / warp_size;
  i64 start = (block_index() * warps + op.warp) * chunk_size<Op>;
#pragma unroll 1
  for (; is_full(op, start); start += grid_size() * warps * chunk_size<Op>) {
    FullChunk<Op> chunk(op, start);
    map_rows(chunk);
  }
  for_each_partial_row(op, start, [](PartialRow<Op> &row) { map_rows(row); });
}

} // namespace gridfold::device
