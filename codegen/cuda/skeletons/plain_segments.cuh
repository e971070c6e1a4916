// A segmented fold in the least code, which is the quickest to compile.
//
// Each thread takes the tree's total of one range. The first threads post that of every whole block of 2^8
// elements, the next those of 2^16, and so on. The last have a segment each. A range steps over the greatest
// posted block that fits, so none takes more than about 1,700 steps.
//
// Each level starts a warp, and warps are numbered by ticket. So a thread waits only for earlier warps.
#pragma once

#include "offsets.cuh"
#include "plain_nodes.cuh"

namespace gridfold::device {

/// It takes posts from the levels below `levels`.
template <class Op>
GF_INLINE typename Op::Acc total_between(WithOffsets<Op> &op, const Board<typename Op::Acc> &board, u32 from,
                                         u32 to, int levels) {
  typename Op::Acc memory[PlainNodes<Op, true>::count];
  PlainNodes<Op, true> nodes{op, memory};
#pragma unroll 1
  while (from != to) {
    const int fits = op_min(lowest_bit(from | (1U << layout::plain_row_height)), highest_bit(to - from));
    const int level = op_min(fits / layout::piece_height, levels - 1);
    const int height = level * layout::piece_height;
    typename Op::Acc node = {};
    if (level == 0) {
      typename Op::In in;
      if constexpr (Op::coordinates > 1)
        split_offset<Op::coordinates>(op, from, in.at[0]);
      node = op.element(in, 0, from, op.search(from, {0, op.segments() - 1}));
    } else {
      const u32 slot = layout::first_post(static_cast<u32>(op.size()), level) + (from >> height);
      while (!board.peek(slot, node)) {
      }
    }
    from += 1U << height;
    nodes.push(node, from);
  }
  return nodes.total();
}

template <class Op> GF_INLINE void plain_segments(WithOffsets<Op> &op) {
  const Ticket ticket = warp_ticket(op);
  const Board<typename Op::Acc> board(op.args.scratch, ticket);
  const auto size = static_cast<u32>(op.size());
  const u32 job = (ticket.number * warp_size) + lane_index();
  int level = 1;
#pragma unroll 1
  while (level < layout::plain_levels && job >= layout::first_post(size, level + 1))
    ++level;
  const bool is_segment = level == layout::plain_levels;
  const i64 number = job - layout::first_post(size, level);
  i64 from = number << (level * layout::piece_height);
  i64 to = (number + 1) << (level * layout::piece_height);
  if (is_segment) {
    if (number >= op.segments())
      return;
    op.audit(number);
    from = op.start_of(number);
    to = op.start_of(number + 1);
  }
  if (from < 0 || from > to || to > size)
    return;
  Running<Op> result = is_segment ? Running<Op>::from_seed(op) : Running<Op>();
  if (from < to)
    result.append(op, total_between(op, board, static_cast<u32>(from), static_cast<u32>(to), level));
  if (is_segment)
    op.finish(result.value, from < to, number, to);
  else
    board.post(job, result.value);
}

} // namespace gridfold::device
