// Fold, in one launch. With several rows, each has its own blocks.
//
// Each warp folds its share of the chunks with no barrier. A share is a power of two of consecutive chunks,
// and a block uses a power of two of its warps, so that each total is a node of the tree. Blocks that this
// leaves without a share end at once. An operator that takes any order needs none of that: shares interleave,
// and lanes meet only at the end.
//
// Each block posts its total, and the last block to have started folds those.
#pragma once

#include "board.cuh"
#include "chunk_fold.cuh"

namespace gridfold::device {

/// The total of the chunks from `next` on that lie `stride` apart, in lane 0.
template <class Op> GF_INLINE typename Op::Acc fold_in_any_order(Op &op, i64 next, i64 stride) {
  Running<Op> running;
#pragma unroll 1
  for (; is_full(op, next * chunk_size<Op>); next += stride) {
    FullChunk<Op> chunk(op, next * chunk_size<Op>);
    chunk.template load_for_fold<Reuse::Unknown>();
    Running<Op> own;
    chunk.append_to(own);
    running.append(op, own.value);
  }
  if (running.any)
    running.value = warp_fold(op, running.value, AllLanes());
  if (next * chunk_size<Op> < length_of(op))
    if (const auto rest = fold_partial_chunk(op, next * chunk_size<Op>); lane_index() == 0)
      running.append(op, rest);
  return running.value;
}

/// The total of the chunks from `first` up to `end`, in lane 0.
template <class Op> GF_INLINE typename Op::Acc fold_chunks(Op &op, i64 first, i64 end) {
  if constexpr (Op::segmented) {
    return op.fold_chunks(first, end);
  } else {
    return fold_steps(op, 0, static_cast<u32>(end - first), [&](u32 step) {
      const i64 start = (first + step) * chunk_size<Op>;
      if (!is_full(op, start))
        return fold_partial_chunk(op, start);
      FullChunk<Op> chunk(op, start);
      chunk.template load_for_fold<Reuse::Unknown>();
      return fold_loaded_chunk(op, chunk);
    });
  }
}

template <class Op> class FoldBlock {
public:
  using Acc = typename Op::Acc;

  /// It may use that many blocks for a row.
  GF_INLINE FoldBlock(Op &op, i64 blocks)
      : op_(op), shared_(layout::fold_shared(block_size(), sizeof(Acc))),
        chunks_(static_cast<i64>(divide_up<u64>(length_of(op), chunk_size<Op>))),
        warps_(block_size() / warp_size), blocks_(blocks) {
    if constexpr (!Op::commutes) {
      const layout::FoldShares shares = layout::fold_shares(chunks_, blocks, block_size());
      warps_ = shares.warps;
      share_height_ = shares.height;
      blocks_ = shares.blocks;
    } else if constexpr (Op::resized || Op::by_row) {
      blocks_ = op_min(divide_up<i64>(op_max<i64>(chunks_, 1), warps_), blocks);
    }
  }

  GF_INLINE i64 blocks() const { return blocks_; }
  GF_INLINE Ticket &ticket() const { return *shared_at<Ticket>(shared_.ticket); }

  /// As this block of the row. With several rows, the ticket that made it so is drawn already.
  GF_INLINE void run(i64 block) {
    u64 *scratch = op_.args.scratch;
    // Drawing now hides the wait for the answer.
    const u64 drawn = !Op::by_row && blocks_ > 1 && thread_index() == 0 ? draw(scratch) : 0;
    const i64 shares = ((chunks_ - 1) >> share_height_) + 1;
    const int warps = clamp_count(shares - (block * warps_), warps_);
    Acc total = {};
    if (op_.warp < warps)
      total = fold_share((block * warps_) + op_.warp);
    total = fold_warps(total, warps);
    if (blocks_ > 1) {
      if (thread_index() == 0) {
        if (!Op::by_row)
          ticket() = ticket_of(drawn, scratch, blocks_);
        Board<Acc>(scratch, ticket()).post((op_.row * blocks_) + block, total);
      }
      sync_block();
      if ((Op::by_row ? block : ticket().number) != blocks_ - 1)
        return;
      total = fold_blocks(Board<Acc>(scratch, ticket()));
    }
    if (thread_index() == 0) {
      Running<Op> result = Running<Op>::from_seed(op_);
      if (chunks_ > 0)
        result.append(op_, total);
      op_.finish(result.value, chunks_ > 0, op_.row, origin_of(op_) + length_of(op_));
    }
  }

private:
  GF_INLINE Acc fold_share(i64 share) {
    if constexpr (Op::commutes)
      return fold_in_any_order(op_, share, blocks_ * warps_);
    else
      return fold_chunks(op_, share << share_height_, op_min((share + 1) << share_height_, chunks_));
  }

  /// The total of the values in lane 0 of the first `count` warps, in thread 0.
  GF_INLINE Acc fold_warps(Acc value, int count) {
    Acc *totals = shared_at<Acc>(shared_.warp_totals);
    if (lane_index() == 0)
      totals[op_.warp] = value;
    sync_block();
    if (op_.warp != 0)
      return value;
    if (lane_index() < count)
      value = totals[lane_index()];
    return warp_fold(op_, value, count);
  }

  /// The total of what the row's blocks have posted, in thread 0. A warp takes 32 of them in a step.
  GF_INLINE Acc fold_blocks(const Board<Acc> &board) {
    const auto steps = static_cast<int>(divide_up<u32>(static_cast<u32>(blocks_), warp_size));
    const int height = layout::share_height(steps, block_size() / warp_size);
    const int first = op_.warp << height;
    Acc total = {};
    if (first < steps)
      total = fold_steps(op_, first, op_min(first + (1 << height), steps), [&](u32 step) {
        const int count = clamp_count(blocks_ - (step * warp_size), warp_size);
        Acc posted = {};
        board.await((op_.row * blocks_) + (step * warp_size) + lane_index(), posted, lane_index() < count);
        return warp_fold(op_, posted, count);
      });
    return fold_warps(total, ((steps - 1) >> height) + 1);
  }

  Op &op_;
  layout::FoldShared shared_;
  i64 chunks_;
  /// Those that take a share.
  int warps_;
  i64 blocks_;
  int share_height_ = 0;
};

/// Blocks that share a row are numbered by ticket, so that its last one waits only for those that have
/// started.
template <class Op> GF_INLINE void fold_rows(Op &op) {
  FoldBlock<Op> block(op, op_max<i64>(grid_size() / op.segments(), 1));
  const i64 jobs = block.blocks() * op.segments();
  i64 job = block_index();
  if (job < jobs && block.blocks() > 1) {
    if (thread_index() == 0)
      block.ticket() = ticket_of(draw(op.args.scratch), op.args.scratch, jobs);
    sync_block();
    job = block.ticket().number;
  }
#pragma unroll 1
  for (; job < jobs; job += grid_size()) {
    op.row = job / block.blocks();
    block.run(job % block.blocks());
    sync_block();
  }
}

template <class Op> GF_INLINE void fold(Op &op) {
  if constexpr (Op::by_row) {
    fold_rows(op);
  } else if (FoldBlock<Op> block(op, grid_size()); block_index() < block.blocks()) {
    block.run(block_index());
  }
}

} // namespace gridfold::device
