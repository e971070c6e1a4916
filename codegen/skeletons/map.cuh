// Map: each warp loads a chunk, computes it and stores it, then strides on by the grid.
#pragma once

#include "chunk.cuh"

namespace gridfold::device {

template <bool Full, class Op> GF_INLINE void map_chunk(Op &op, i64 start) {
  Chunk<Op, Full> chunk(op, start);
  chunk.template load_all<Reuse::Unknown>();
#pragma unroll
  for (int row = 0; row < Op::rows; ++row) {
    typename Op::Out out;
#pragma unroll
    for (int k = 0; k < Op::width; ++k)
      if (chunk.holds(row, k))
        chunk.emit(out, row, k, {}, {});
    chunk.template store<Reuse::Unknown>(out, row);
  }
}

template <class Op> GF_INLINE void map(Op &op) {
  const int warps = block_size() / warp_size;
  i64 start = (block_index() * warps + warp_index()) * chunk_size<Op>;
#pragma unroll 1
  for (; is_full(op, start); start += grid_size() * warps * chunk_size<Op>)
    map_chunk<true>(op, start);
  if (start < op.args.n)
    map_chunk<false>(op, start);
}

} // namespace gridfold::device
