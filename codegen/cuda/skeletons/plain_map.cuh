// A map in the least code, which is the quickest to compile: a thread takes one element at a time.
#pragma once

#include "runs.cuh"

namespace gridfold::device {

template <class Op> GF_INLINE void plain_map(Op &op) {
#pragma unroll 1
  for (i64 index = (block_index() * block_size()) + thread_index(); index < op.size();
       index += grid_size() * block_size()) {
    typename Op::In in;
    typename Op::Out out;
    if constexpr (Op::coordinates > 1)
      split_offset<Op::coordinates>(op, index, in.at[0]);
    op.emit(out, in, 0, index, 0, {}, {});
  }
}

} // namespace gridfold::device
