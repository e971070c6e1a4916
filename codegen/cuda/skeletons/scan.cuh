// Scan, in one pass over memory. With several rows, each has its own tiles and its own tree.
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

#include "chunk_scan.cuh"
#include "look_back.cuh"

namespace gridfold::device {

template <class Op> GF_INLINE layout::ScanShared scan_shared_for() {
  return layout::scan_shared(block_size(), sizeof(typename Op::Acc), SideFold<Op>::bytes, Op::has_sums);
}

template <class Op> class ScanBlock {
public:
  using Acc = typename Op::Acc;

  GF_INLINE ScanBlock(Op &op, Ticket ticket, int tiles, int lag)
      : op_(op), shared_(scan_shared_for<Op>()), ticket_(ticket), side_(op),
        workers_(layout::scan_workers(block_size())), tiles_(tiles), row_tiles_(tiles),
        scanned_(static_cast<int>(ticket.number) - lag),
        totalled_(Op::totals_ahead ? static_cast<int>(ticket.number) : scanned_) {
    if constexpr (Op::by_row)
      row_tiles_ /= static_cast<int>(op.segments());
    if constexpr (Op::segmented)
      op.tiles = tiles;
  }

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
        total_ahead(enter(totalled_));
    } else if (const auto ahead = static_cast<int>(ticket_.number); ahead != scanned_ && ahead < tiles_) {
      prefetch_chunk(op_, chunk_start(enter(ahead)));
    }
    if (scanned_ < 0)
      return;
    if constexpr (Op::segmented)
      barrier_wait<marks_written>(workers_ * warp_size);
    const Tile tile = enter(scanned_);
    if (is_full(op_, chunk_start(tile)))
      scan_full_chunk(tile);
    else
      scan_partial_chunk(tile);
    if constexpr (Op::reduces)
      finish_side_fold(tile);
  }

private:
  static constexpr int totals_written = 1;
  static constexpr int with_spare_warp = 2;
  static constexpr int marks_written = 3;

  /// Goes to the row of one of the kernel's tiles.
  GF_INLINE Tile enter(int tile) {
    if constexpr (Op::by_row) {
      op_.row = tile / row_tiles_;
      tile %= row_tiles_;
    }
    return tile_of(op_, tile, row_tiles_, workers_);
  }

  GF_INLINE i64 chunk_start(const Tile &tile) const {
    return i64{tile.first_chunk + op_.warp} * chunk_size<Op>;
  }

  /// The scratch that follows the trees of that many rows.
  GF_INLINE u64 *after_trees(i64 rows) const {
    return op_.args.scratch +
           (rows * layout::tree_slots(row_tiles_, workers_, is_exact<Op>) * word_count<Acc>);
  }
  /// For a side fold's tree, or for the segments' edges. A kernel with either has one row.
  GF_INLINE u64 *beyond_slots() const { return after_trees(1); }

  GF_INLINE Board<Acc> board() const { return {after_trees(op_.row), ticket_}; }

  GF_INLINE Findings<Op> findings(const Tile &tile) const {
    return {tile, shared_at<Acc>(shared_.carries), shared_at<Acc>(shared_.nodes)};
  }

  /// Nothing needs the total of a row's last tile.
  GF_INLINE bool posts_total() const {
    return totalled_ >= 0 && totalled_ + 1 < tiles_ && (!Op::by_row || (totalled_ + 1) % row_tiles_ != 0);
  }

  GF_INLINE void look_back() {
    if (totalled_ != scanned_ && posts_total()) {
      const Tile ahead = enter(totalled_);
      ScanTree<Op>(op_, board(), ahead).close_groups();
    }
    if (scanned_ < 0)
      return;
    const Tile tile = enter(scanned_);
    LookBack<Op>(op_, findings(tile), board()).run(totalled_ == scanned_ && posts_total(), [&] {
      barrier_wait<with_spare_warp>(block_size());
      return shared_at<Acc>(shared_.warp_totals);
    });
    barrier_wait<with_spare_warp>(block_size());
  }

  /// In lane 0.
  GF_INLINE Acc fold_ahead(i64 start) {
    // Only a reversed scan has chunks that are not full before its last tile.
    if constexpr (Op::reversed)
      if (!is_full(op_, start))
        return start + chunk_size<Op> > begin_position(op_) ? fold_partial_chunk(op_, start) : Acc{};
    FullChunk<Op> chunk(op_, start);
    chunk.template load_for_fold<Reuse::Soon>();
    if constexpr (Op::counts)
      return ChunkScan<Op, FullChunk<Op>>(op_, chunk).total();
    else
      return fold_loaded_chunk(op_, chunk);
  }

  GF_INLINE void total_ahead(const Tile &tile) {
    const i64 start = chunk_start(tile);
    Acc total;
    if constexpr (Op::segmented) {
      // It need not be read for the total, but its scan should still find it in L2.
      if (op_.is_dropped(start))
        prefetch_chunk(op_, start);
      op_.is_totalling = true;
      total = op_.is_dropped(start) ? Op::dropped() : fold_ahead(start);
      op_.is_totalling = false;
    } else {
      total = fold_ahead(start);
    }
    Acc *totals = shared_at<Acc>(shared_.totals_ahead);
    if (lane_index() == 0)
      totals[op_.warp] = total;
    // Only warp 0 needs to wait. But if the others merely arrive here and go on to the next barrier,
    // racecheck reports hazards across that one.
    barrier_wait<totals_written>(workers_ * warp_size);
    if (op_.warp != 0)
      return;
    ScanTree<Op> tree(op_, board(), tile);
    tree.post(tree.sweep_units(totals[op_min(lane_index(), workers_ - 1)], tile.held()));
  }

  /// Hands in the total of this warp's chunk, from lane 0, and waits until what comes before it is known.
  GF_INLINE void share_total(const Acc &total) {
    if (lane_index() == 0)
      shared_at<Acc>(shared_.warp_totals)[op_.warp] = total;
    barrier_wait<with_spare_warp>(block_size());
    barrier_wait<with_spare_warp>(block_size());
  }

  GF_INLINE void scan_full_chunk(const Tile &tile) {
    FullChunk<Op> chunk(op_, chunk_start(tile));
    chunk.template load_all<Reuse::Never>();
    ChunkScan<Op, FullChunk<Op>> scan(op_, chunk);
    share_total(scan.total());
    scan.prepend(findings(tile).nodes_before(op_.warp));
    scan.emit(findings(tile).carry(op_.warp), side_);
  }

  /// A reversed scan's partial chunk comes first, and needs no carry. A forward scan's comes last, and
  /// nothing needs its total.
  GF_INLINE void scan_partial_chunk(const Tile &tile) {
    if constexpr (!Op::reversed)
      share_total({});
    ScanSteps<Op> steps(op_,
                        Op::reversed ? Running<Op>{{}, Op::counts} : findings(tile).carry(op_.warp).before);
    for_each_partial_row(op_, chunk_start(tile), [&](PartialRow<Op> &row, int number) {
      row.template load_all<Reuse::Unknown>();
      ChunkScan<Op, PartialRow<Op>> scan(op_, row);
      scan.prepend(steps.nodes());
      if constexpr (!Op::reversed)
        scan.prepend(findings(tile).nodes_before(op_.warp));
      if constexpr (Op::reduces)
        side_.next_row = number;
      scan.emit(steps.pass(scan.total(), number + 1), side_);
    });
    if constexpr (Op::reversed)
      share_total(tile.held().holds(op_.warp) ? steps.total() : Acc{});
  }

  GF_INLINE void finish_side_fold(const Tile &tile) {
    using Side = typename Op::Side;
    Side *totals = shared_at<Side>(shared_.reductions);
    if (const Side total = side_.warp_total(); lane_index() == 0)
      totals[op_.warp] = total;
    barrier_wait<totals_written>(workers_ * warp_size);
    if (op_.warp == 0)
      side_.join_tiles(totals[op_min(lane_index(), workers_ - 1)], {beyond_slots(), ticket_}, tile);
  }

  Op &op_;
  layout::ScanShared shared_;
  Ticket ticket_;
  SideFold<Op> side_;
  int workers_;
  int tiles_;
  int row_tiles_;
  /// Negative if the block scans no tile.
  int scanned_;
  int totalled_;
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
  auto *ticket = shared_at<Ticket>(scan_shared_for<Op>().ticket);
  if (thread_index() == 0)
    *ticket = ticket_of(draw(op.args.scratch), op.args.scratch, tiles + lag);
  sync_block();
  ScanBlock<Op>(op, *ticket, static_cast<int>(tiles), static_cast<int>(lag)).run();
}

} // namespace gridfold::device
