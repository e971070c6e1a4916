// Fold, in one launch.
//
// Each warp folds its share of the chunks with no barrier. The shares are consecutive runs, so that operands
// stay in order; if the operator commutes they interleave instead, and lanes meet only at the end. Each block
// posts its total, and the last block to have started folds those in block order. Which block that is changes
// no bit.
#pragma once

#include "board.cuh"
#include "chunk_fold.cuh"

namespace gridfold::device {

/// The fold of the chunks from `next` up to `end`, in lane 0. If the operator commutes, they lie `warps`
/// apart.
template <class Op> GF_INLINE typename Op::Acc fold_chunks(Op &op, i64 next, i64 end, i64 warps) {
  const i64 full_chunks = op.size() / chunk_size<Op>;
  const i64 full_end = end < full_chunks ? end : full_chunks;

  Running<Op> running;
#pragma unroll 1
  for (; next < full_end; next += Op::commutes ? warps : 1) {
    if constexpr (Op::commutes) {
      FullChunk<Op> chunk(op, next * chunk_size<Op>);
      chunk.template load_for_fold<Reuse::Unknown>();
      running.append(op, fold_lane(chunk));
    } else if (const auto total = fold_full_chunk<Reuse::Unknown>(op, next * chunk_size<Op>);
               lane_index() == 0) {
      running.append(op, total);
    }
  }
  if (Op::commutes && running.any)
    running.value = warp_fold(op, running.value, AllLanes());
  if (next < end)
    append_partial_chunk(op, running, next * chunk_size<Op>);
  return running.value;
}

/// The fold of this warp's share of `chunks`, in lane 0. The warps that have a share are the grid's first.
template <class Op> GF_INLINE typename Op::Acc fold_share(Op &op, i64 chunks, i64 blocks) {
  const i64 warps = blocks * (block_size() / warp_size);
  const i64 warp = (block_index() * (block_size() / warp_size)) + op.warp;
  i64 next = warp;
  i64 end = chunks;
  if constexpr (!Op::commutes) {
    const i64 share = chunks / warps;
    const i64 longer = chunks % warps;
    next = warp * share + (warp < longer ? warp : longer);
    end = next + share + (warp < longer ? 1 : 0);
  }
  if constexpr (Op::segmented)
    return op.fold_chunks(next, end);
  else
    return fold_chunks(op, next, end, warps);
}

/// The fold of the values in lane 0 of the first `count` warps, in thread 0.
template <class Op, class Acc> GF_INLINE Acc fold_warps(Op &op, Acc value, int count, Acc *totals) {
  if (lane_index() == 0)
    totals[op.warp] = value;
  sync_block();
  if (op.warp != 0)
    return value;
  if (lane_index() < count)
    value = totals[lane_index()];
  return warp_fold(op, value, count);
}

/// The fold of every block's posted total, in thread 0.
template <class Op, class Acc>
GF_INLINE Acc fold_blocks(Op &op, const Board<Acc> &board, Acc *totals, u32 blocks) {
  const u32 share = divide_up(blocks, static_cast<u32>(block_size()));
  const auto threads = static_cast<int>(divide_up(blocks, share));
  const u32 first = share * static_cast<u32>(thread_index());
  Running<Op> running;
#pragma unroll 1
  for (u32 step = 0; step < share; ++step) {
    Acc total = {};
    board.await(first + step, total, first + step < blocks);
    if (first + step < blocks)
      running.append(op, total);
  }
  const Acc value = warp_fold(op, running.value, clamp_count(threads - (op.warp * warp_size), warp_size));
  return fold_warps(op, value, divide_up(threads, warp_size), totals);
}

template <class Op> GF_INLINE void fold(Op &op) {
  using Acc = typename Op::Acc;
  const layout::FoldShared shared = layout::fold_shared(block_size(), sizeof(Acc));
  Acc *totals = shared_at<Acc>(shared.warp_totals);
  const int warps = block_size() / warp_size;
  const i64 chunks = divide_up<i64>(op.size(), chunk_size<Op>);
  const i64 blocks =
      Op::resized ? clamp_count(divide_up<i64>(chunks + (chunks == 0), warps), static_cast<int>(grid_size()))
                  : grid_size();
  if (Op::resized && block_index() >= blocks)
    return;

  // Drawing now hides the wait for the answer.
  const u64 number = blocks > 1 && thread_index() == 0 ? draw(op.args.scratch) : 0;
  Acc total = fold_warps(op, fold_share(op, chunks, blocks),
                         clamp_count(chunks - (block_index() * warps), warps), totals);
  if (blocks > 1) {
    auto *ticket = shared_at<Ticket>(shared.ticket);
    if (thread_index() == 0) {
      const Ticket drawn = ticket_of(number, op.args.scratch, blocks);
      Board<Acc>(op.args.scratch, drawn).post(block_index(), total);
      *ticket = drawn;
    }
    sync_block();
    if (ticket->number != blocks - 1)
      return;
    total = fold_blocks(op, Board<Acc>(op.args.scratch, *ticket), totals, static_cast<u32>(blocks));
  }
  if (thread_index() == 0) {
    Running<Op> result = Running<Op>::from_seed(op);
    if (op.size() > 0)
      result.append(op, total);
    op.finish(result.value, op.size() > 0, 0, op.size());
  }
}

} // namespace gridfold::device
