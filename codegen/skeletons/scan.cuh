// Scan, in one pass over memory, with the same bits on every run.
//
// A tile cannot be scanned until all tiles before it are totalled, and waiting for that leaves memory idle. So the
// grid may have `lag` more blocks than tiles. Block b totals tile b and posts that, but scans tile b - lag, which it
// reads again from the L2 cache, and whose predecessors finished long ago. With no lag, a block totals the tile that
// it scans, and reads it once.
//
// The block's last warp holds no elements: it looks back while the others load. Blocks are numbered by ticket and
// wait only for lower numbers, so they cannot deadlock.
#pragma once

#include "chunk.cuh"
#include "look_back.cuh"

namespace gridfold::device {

template <class Op> class ScanBlock {
public:
  using Acc = typename Op::Acc;

  GF_INLINE ScanBlock(Op &op, Ticket ticket)
      : op_(op), shared_(layout::scan_shared(block_size(), sizeof(Acc))), board_(op.args.scratch, ticket),
        workers_(layout::scan_workers(block_size())), ahead_(ticket.number), behind_(ahead_ - (grid_size() - op.args.tiles)) {}

  GF_INLINE void run() {
    if (warp_index() == workers_) {
      look_back();
      return;
    }
    if (ahead_ != behind_ && has_successor()) {
      // Only a reversed scan has a partial chunk before its last tile.
      if (!Op::reversed || is_full(op_, chunk_start(ahead_)))
        total_ahead<true>();
      else if constexpr (Op::reversed)
        total_ahead<false>();
      post_total(shared_at<Acc>(shared_.totals_ahead));
    }
    if (behind_ < 0)
      return;
    if (is_full(op_, chunk_start(behind_)))
      scan_behind<true>();
    else
      scan_behind<false>();
  }

private:
  static constexpr int totals_written = 1;
  static constexpr int carry_written = 2;

  GF_INLINE i64 chunk_start(i64 tile) const { return (tile * workers_ + warp_index()) * chunk_size<Op>; }

  /// Nothing needs the total of the last tile.
  GF_INLINE bool has_successor() const { return ahead_ + 1 < op_.args.tiles; }

  GF_INLINE void look_back() {
    LookBack<Op> look(op_, board_);
    if (has_successor() && (ahead_ + 1) % layout::group_tiles == 0)
      look.close_group(ahead_ / layout::group_tiles);
    if (behind_ < 0)
      return;
    const Running<Op> carry = look.before_tile(behind_);
    if (lane_index() == 0)
      *shared_at<Acc>(shared_.carry) = carry.value;
    barrier_arrive<carry_written>(block_size());
  }

  template <bool Full> GF_INLINE void total_ahead() {
    Chunk<Op, Full> chunk(op_, chunk_start(ahead_));
    chunk.template load_for_element<Reuse::Soon>();
    const Acc total = chunk.total();
    if (lane_index() == 0)
      shared_at<Acc>(shared_.totals_ahead)[warp_index()] = total;
  }

  /// The fold of the first `count` warps' totals, in lane 0.
  GF_INLINE Acc fold_totals(const Acc *totals, int count) {
    return warp_fold(op_, totals[lane_index() < count ? lane_index() : 0], count);
  }

  GF_INLINE void post_total(const Acc *totals) {
    if (warp_index() != 0) {
      barrier_arrive<totals_written>(workers_ * warp_size);
      return;
    }
    barrier_wait<totals_written>(workers_ * warp_size);
    const Acc total = fold_totals(totals, workers_);
    if (lane_index() == 0)
      board_.post(ahead_, total);
  }

  /// All that comes before this warp's chunk.
  GF_INLINE Running<Op> warp_carry(const Acc *totals) {
    Running<Op> carry{*shared_at<Acc>(shared_.carry), Op::seeded || behind_ > 0};
    if (warp_index() > 0)
      carry.append(op_, shuffle(fold_totals(totals, warp_index()), 0));
    return carry;
  }

  template <bool Full> GF_INLINE void scan_behind() {
    const int lane = lane_index();
    Chunk<Op, Full> chunk(op_, chunk_start(behind_));
    chunk.template load_all<Reuse::Never>();

    // Within the chunk: each element, and all that comes before each of this lane's packs.
    Acc elements[Op::rows][Op::width] = {};
    Running<Op> before_pack[Op::rows];
    Running<Op> total;
#pragma unroll
    for (int row = 0; row < Op::rows; ++row) {
      Running<Op> pack;
#pragma unroll
      for (int k = 0; k < Op::width; ++k) {
        if (!chunk.holds(row, k))
          continue;
        elements[row][k] = chunk.element(row, k);
        pack.append(op_, elements[row][k]);
      }
      const int lanes = chunk.lanes(row);
      const Acc through_pack = warp_scan(op_, pack.value, lanes);
      const Acc through_neighbour = shuffle_up(through_pack, 1);
      before_pack[row] = total;
      if (lane > 0 && lane < lanes)
        before_pack[row].append(op_, through_neighbour);
      if (lanes > 0)
        total.append(op_, shuffle(through_pack, lanes - 1));
    }

    Acc *totals = shared_at<Acc>(shared_.warp_totals);
    if (lane == 0)
      totals[warp_index()] = total.value;
    if (ahead_ == behind_ && has_successor())
      post_total(totals);
    barrier_wait<carry_written>(block_size());
    if (!total.any)
      return;

    const Running<Op> carry = warp_carry(totals);
#pragma unroll
    for (int row = 0; row < Op::rows; ++row) {
      Running<Op> running = carry;
      if (before_pack[row].any && lane < chunk.lanes(row))
        running.append(op_, before_pack[row].value);
      emit_row(chunk, row, elements[row], running);
    }
  }

  template <bool Full> GF_INLINE void emit_row(Chunk<Op, Full> &chunk, int row, const Acc (&elements)[Op::width], Running<Op> running) {
    typename Op::Out out;
#pragma unroll
    for (int k = 0; k < Op::width; ++k) {
      if (!chunk.holds(row, k))
        continue;
      const Acc before = running.value;
      running.append(op_, elements[k]);
      chunk.emit(out, row, k, before, running.value);
    }
    chunk.template store<Reuse::Never>(out, row);
    // The pack that holds the last position has the total.
    if (Op::finishes && (!Full || row == Op::rows - 1)) {
      const i64 first = chunk.index(row, 0);
      if (Op::reversed ? first == Op::width - 1 : first < op_.args.n && first + Op::width >= op_.args.n)
        op_.finish(running.value);
    }
  }

  Op &op_;
  layout::ScanShared shared_;
  Board<Acc> board_;
  int workers_;
  i64 ahead_;
  i64 behind_;
};

template <class Op> GF_INLINE void scan(Op &op) {
  if (op.args.n == 0) {
    if (Op::finishes && block_index() == 0 && thread_index() == 0)
      op.finish(Running<Op>::from_seed(op).value);
    return;
  }
  auto *ticket = shared_at<Ticket>(layout::scan_shared(block_size(), sizeof(typename Op::Acc)).ticket);
  if (thread_index() == 0)
    *ticket = draw_ticket(op.args.scratch);
  sync_block();
  ScanBlock<Op>(op, *ticket).run();
}

} // namespace gridfold::device
