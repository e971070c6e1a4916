// Scan, in one pass over memory, with the same bits on every run.
//
// A tile cannot be scanned until all tiles before it are totalled, and waiting for that leaves memory idle.
// So the grid may have `lag` more blocks than tiles. Block b starts on tile b, but scans tile b - lag, which
// is in the L2 cache by then. There are two ways to start on a tile:
//
// - Prefetch it. Memory then stays busy while blocks wait, and a block totals the tile that it scans.
// - Total it and post that, so that nothing waits for it later. This reads and produces each element twice,
//   which pays if blocks are held up by more than their streams.
//
// The block's last warp holds no elements: it looks back while the others load. Blocks are numbered by ticket
// and wait only for lower numbers, so they cannot deadlock.
#pragma once

#include "chunk_fold.cuh"
#include "counting.cuh"
#include "look_back.cuh"
#include "side_fold.cuh"

namespace gridfold::device {

template <class Op> class ScanBlock {
public:
  using Acc = typename Op::Acc;

  GF_INLINE ScanBlock(Op &op, Ticket ticket, i64 tiles, i64 lag)
      : op_(op), shared_(layout::scan_shared(block_size(), sizeof(Acc), SideFold<Op>::bytes)),
        ticket_(ticket), board_(op.args.scratch, ticket), side_(op),
        workers_(layout::scan_workers(block_size())), tiles_(tiles), scanned_(ticket.number - lag),
        totalled_(Op::totals_ahead ? ticket.number : scanned_) {}

  GF_INLINE void run() {
    if (op_.warp == workers_) {
      if constexpr (Op::segmented)
        op_.post_edges({beyond_slots(), ticket_}, ticket_.number);
      look_back();
      return;
    }
    if constexpr (Op::segmented)
      op_.mark_tile({beyond_slots(), ticket_}, totalled_, scanned_);
    if constexpr (Op::totals_ahead) {
      if (totalled_ != scanned_ && posts_total())
        total_ahead();
    } else if (ticket_.number != scanned_) {
      prefetch_chunk(op_, chunk_start(ticket_.number));
    }
    if (scanned_ < 0)
      return;
    if constexpr (Op::segmented)
      barrier_wait<marks_written>(workers_ * warp_size);
    if (const i64 start = chunk_start(scanned_); is_full(op_, start))
      scan_full_chunk(start);
    else
      scan_partial_chunk(start);
    if constexpr (Op::reduces)
      finish_side_fold();
  }

private:
  static constexpr int totals_written = 1;
  static constexpr int carry_written = 2;
  static constexpr int marks_written = 3;

  /// The scratch for a side fold's tree, or for the segments' edges.
  GF_INLINE u64 *beyond_slots() const {
    return op_.args.scratch + (layout::scan_slots(tiles_).count * word_count<Acc>);
  }

  GF_INLINE i64 chunk_start(i64 tile) const { return (tile * workers_ + op_.warp) * chunk_size<Op>; }

  /// Nothing needs the total of the last tile.
  GF_INLINE bool posts_total() const { return totalled_ >= 0 && totalled_ + 1 < tiles_; }

  GF_INLINE void look_back() {
    LookBack<Op> look(op_, board_, tiles_);
    if (posts_total() && (totalled_ + 1) % layout::group_tiles == 0)
      look.close_group(totalled_ / layout::group_tiles);
    if (scanned_ < 0)
      return;
    const Running<Op> carry = look.before_tile(scanned_);
    if (lane_index() == 0)
      *shared_at<Acc>(shared_.carry) = carry.value;
    barrier_wait<carry_written>(block_size());
  }

  /// In lane 0.
  GF_INLINE Acc fold_ahead(i64 start) {
    // Only a reversed scan has a partial chunk before its last tile.
    if (Running<Op> total; Op::reversed && !is_full(op_, start)) {
      append_partial_chunk(op_, total, start);
      return total.value;
    }
    FullChunk<Op> chunk(op_, start);
    chunk.template load_for_fold<Reuse::Soon>();
    if constexpr (Op::counts)
      return Tally<Op>(chunk).total();
    else
      return fold_loaded_chunk(op_, chunk);
  }

  GF_INLINE void total_ahead() {
    const i64 start = chunk_start(totalled_);
    Acc total;
    if constexpr (Op::segmented) {
      op_.is_totalling = true;
      total = op_.is_dropped(start) ? Op::dropped() : fold_ahead(start);
      op_.is_totalling = false;
    } else {
      total = fold_ahead(start);
    }
    Acc *totals = shared_at<Acc>(shared_.totals_ahead);
    if (lane_index() == 0)
      totals[op_.warp] = total;
    post_total(totals);
  }

  /// The fold of the first `count` warps' totals, in lane 0.
  GF_INLINE Acc fold_totals(const Acc *totals, int count) {
    return warp_fold(op_, totals[lane_index() < count ? lane_index() : 0], count);
  }

  GF_INLINE void post_total(const Acc *totals) {
    // Only warp 0 needs to wait. But if the others merely arrive here and go on to the next barrier,
    // racecheck reports hazards across that one.
    barrier_wait<totals_written>(workers_ * warp_size);
    if (op_.warp != 0)
      return;
    const Acc total = fold_totals(totals, workers_);
    if (lane_index() == 0)
      board_.post(totalled_, total);
  }

  /// Hands in the total of this warp's chunk, from lane 0, and waits for the others' and for the look-back.
  GF_INLINE void share_total(const Acc &total) {
    Acc *totals = shared_at<Acc>(shared_.warp_totals);
    if (lane_index() == 0)
      totals[op_.warp] = total;
    if (totalled_ == scanned_ && posts_total())
      post_total(totals);
    barrier_wait<carry_written>(block_size());
  }

  /// All that comes before this warp's chunk.
  GF_INLINE Running<Op> warp_carry() {
    Running<Op> carry{*shared_at<Acc>(shared_.carry), Op::seeded || scanned_ > 0};
    if (op_.warp > 0)
      carry.append(op_, shuffle(fold_totals(shared_at<Acc>(shared_.warp_totals), op_.warp), 0));
    return carry;
  }

  /// One lane's part of a row.
  struct ScannedPack {
    Acc elements[Op::width] = {};
    Running<Op> before;
  };

  /// Scans a row across the warp, carrying on from `running` and advancing it.
  template <bool Full>
  GF_INLINE void scan_row(Rows<Op, Full> &rows, int row, Running<Op> &running, ScannedPack &pack) {
    Running<Op> total;
#pragma unroll
    for (int k = 0; k < Op::width; ++k) {
      if (!rows.holds(k))
        continue;
      pack.elements[k] = rows.element(row, k);
      total.append(op_, pack.elements[k]);
    }
    const Acc through_pack = warp_scan(op_, total.value, rows.lanes());
    const Acc through_neighbour = shuffle_up(through_pack, 1);
    pack.before = running;
    if (lane_index() > 0 && lane_index() < rows.lanes())
      pack.before.append(op_, through_neighbour);
    running.append(op_, shuffle(through_pack, rows.lanes() - 1));
  }

  /// `running` is all that comes before this lane's pack.
  template <bool Full>
  GF_INLINE void emit_row(Rows<Op, Full> &rows, int row, const ScannedPack &pack, Running<Op> running) {
    typename Op::Out out;
#pragma unroll
    for (int k = 0; k < Op::width; ++k) {
      if (!rows.holds(k))
        continue;
      const Acc before = running.value;
      running.append(op_, pack.elements[k]);
      if constexpr (Op::reduces)
        side_.append(rows.emit(out, row, k, before, running.value));
      else
        rows.emit(out, row, k, before, running.value);
    }
    if constexpr (Op::reduces)
      side_.end_row(rows.lanes());
    rows.template store<Reuse::Never>(out, row);
    // The pack that holds the last position has the total.
    if (Op::finishes && row == Rows<Op, Full>::count - 1) {
      const i64 first = rows.index(row, 0);
      if (Op::reversed ? first == Op::width - 1 : first < op_.size() && first + Op::width >= op_.size())
        op_.finish(running.value, true, 0, op_.size());
    }
  }

  /// The chunk stays in registers while the warp waits for its carry.
  GF_INLINE void scan_full_chunk(i64 start) {
    FullChunk<Op> chunk(op_, start);
    chunk.template load_all<Reuse::Never>();
    if constexpr (Op::counts)
      count_loaded_chunk(chunk);
    else
      scan_loaded_chunk(chunk);
  }

  GF_INLINE void count_loaded_chunk(FullChunk<Op> &chunk) {
    Tally<Op> tally(chunk);
    share_total(tally.total());
    const Running<Op> carry = warp_carry();
#pragma unroll
    for (int row = 0; row < Op::rows; ++row) {
      ScannedPack pack{{}, carry};
      pack.before.append(op_, tally.pass_row(row, pack.elements));
      emit_row(chunk, row, pack, pack.before);
    }
  }

  GF_INLINE void scan_loaded_chunk(FullChunk<Op> &chunk) {
    ScannedPack packs[Op::rows];
    Running<Op> total;
#pragma unroll
    for (int row = 0; row < Op::rows; ++row)
      scan_row(chunk, row, total, packs[row]);
    share_total(total.value);
    const Running<Op> carry = warp_carry();
#pragma unroll
    for (int row = 0; row < Op::rows; ++row) {
      Running<Op> running = carry;
      if (packs[row].before.any)
        running.append(op_, packs[row].before.value);
      emit_row(chunk, row, packs[row], running);
    }
  }

  /// The chunk is scanned twice, by one copy of the code: for its total, and again once the carry is known.
  GF_INLINE void scan_partial_chunk(i64 start) {
    Running<Op> running;
#pragma unroll 1
    for (bool has_carry = false;; has_carry = true) {
      for_each_partial_row(op_, start, [&](PartialRow<Op> &row) {
        row.template load_all<Reuse::Unknown>();
        ScannedPack pack;
        scan_row(row, 0, running, pack);
        if (has_carry)
          emit_row(row, 0, pack, pack.before);
      });
      if (has_carry)
        return;
      share_total(running.value);
      if (start >= end_position(op_))
        return;
      running = warp_carry();
    }
  }

  GF_INLINE void finish_side_fold() {
    using Sum = typename Op::Sum;
    Sum *sums = shared_at<Sum>(shared_.reductions);
    if (const Sum sum = side_.warp_total(); lane_index() == 0)
      sums[op_.warp] = sum;
    barrier_wait<totals_written>(workers_ * warp_size);
    if (op_.warp != 0)
      return;
    const int warps =
        clamp_count(divide_up<i64>(end_position(op_) - chunk_start(scanned_), chunk_size<Op>), workers_);
    side_.join_tiles(sums[lane_index() < warps ? lane_index() : 0], warps,
                     Board<Sum>(beyond_slots(), ticket_), scanned_, tiles_);
  }

  Op &op_;
  layout::ScanShared shared_;
  Ticket ticket_;
  Board<Acc> board_;
  SideFold<Op> side_;
  int workers_;
  i64 tiles_;
  /// Negative if the block scans no tile.
  i64 scanned_;
  i64 totalled_;
};

template <class Op> GF_INLINE void scan(Op &op) {
  if (op.size() == 0) {
    if (block_index() != 0 || thread_index() != 0)
      return;
    if (Op::finishes)
      op.finish(Running<Op>::from_seed(op).value, false, 0, 0);
    if constexpr (Op::reduces)
      op.finish_reduction({}, false);
    return;
  }
  i64 tiles = op.args.tiles;
  i64 lag = grid_size() - tiles;
  if constexpr (Op::resized) {
    tiles = divide_up<i64>(op.size(), layout::scan_workers(block_size()) * chunk_size<Op>);
    lag = lag < tiles ? lag : tiles;
    if (block_index() >= tiles + lag)
      return;
  }
  auto *ticket = shared_at<Ticket>(layout::scan_shared(block_size(), 0, 0).ticket);
  if (thread_index() == 0)
    *ticket = ticket_of(draw(op.args.scratch), op.args.scratch, tiles + lag);
  sync_block();
  ScanBlock<Op>(op, *ticket, tiles, lag).run();
}

} // namespace gridfold::device
