// Segmented scans, as one plain scan over all the elements. So the work is even, however long, short or empty
// the segments are.
//
// Each running value carries a flag that says whether a segment starts within it, and the operator drops what
// comes before such a flag. The user's operator so sees only neighbours within a segment.
//
// Nothing as long as the elements marks the segments. The spare warps of the first blocks search the offsets
// for the segment at each tile's edge, and post it. A block then marks the starts between its two edges in
// shared memory. The tile that it totals needs no marks: only what follows its last start counts.
#pragma once

#include "offsets.cuh"
#include "scan.cuh"

namespace gridfold::device {

/// The segment at an edge between two tiles, and where the way through it begins.
struct Edge {
  i64 segment;
  i64 head;
};
static_assert(sizeof(Edge) == layout::edge_bytes);

template <class Op> struct SegmentedScan : WithOffsets<Op> {
  static constexpr bool segmented = true;
  static constexpr bool emits = false;
  static constexpr bool counts = false;
  static constexpr bool seeded = false;
  static constexpr bool commutes = false;
  static constexpr bool finishes = false;

  using Inner = typename Op::Acc;
  struct Flagged {
    typename Op::Fields value;
    u32 restarts;
  };
  using Acc = Accumulator<Flagged>;
  using Range = typename WithOffsets<Op>::Range;

  struct alignas(Op::width) Marks {
    u8 at[Op::width];
  };

  struct In : Op::In {
    /// That of the pack's first element.
    i64 segment;
    /// 1 for each slot that starts a segment, and for the element after the pack.
    Pack<u8, Op::width> starts;
    u8 next_starts;
    /// In a tile that is only totalled: the place in the pack of its last head, in the order of travel.
    int last_head;
  };

  i64 tiles = 0;
  // The tile that is scanned: its lowest index and its segments.
  i64 lowest = 0;
  Range range = {};
  // The tile that is totalled, while that goes on: the index of its last head in the order of travel.
  bool is_totalling = false;
  i64 last_head = 0;

  GF_INLINE void clear_marks() {
    constexpr int bytes = sizeof(Line);
#pragma unroll 1
    for (int at = thread_index() * bytes; at <= tile_size(); at += block_size() * bytes)
      *reinterpret_cast<Line *>(marks() + at) = {};
  }

  /// By the spare warp. A block needs no edge that a later ticket posts.
  GF_INLINE void post_edges(const Board<Edge> &board, i64 ticket) {
    if (const i64 tile = (ticket * warp_size) + lane_index(); is_posted(tile))
      board.post(tile, find_edge(edge_index(tile)));
    sync_warp();
  }

  /// By the other warps, which must then meet at a barrier. `behind` is negative if there is no tile to scan.
  GF_INLINE void mark_tile(const Board<Edge> &board, i64 ahead, i64 behind) {
    const i64 tile = lane_index() < 2 ? behind + lane_index() : ahead + 1;
    // The outer edges take in the empty segments beyond them.
    Edge edge{edge_index(tile) <= 0 ? 0 : this->segments() - 1, 0};
    board.await(tile, edge, lane_index() < 3 && is_posted(tile));
    last_head = shuffle(edge.head, 2);
    range = {shuffle(edge.segment, Op::reversed ? 1 : 0), shuffle(edge.segment, Op::reversed ? 0 : 1)};
    lowest = edge_index(Op::reversed ? behind + 1 : behind);
    if (behind < 0)
      return;
    if (thread_index() == 0 && this->size() - lowest <= tile_size())
      marks()[this->size() - lowest] = 1;
    const int workers = layout::scan_workers(block_size());
#pragma unroll 1
    for (i64 batch = (range.first / batch_size) + this->warp; batch * batch_size <= range.last;
         batch += workers) {
      const i64 first = batch * batch_size;
      if (!mark_batch(first) && first + batch_size <= range.last) {
        const i64 skipped = this->skip_empty_batches(batch) - batch - 1;
        batch += skipped > 0 ? skipped / workers * workers : 0;
      }
    }
  }

  /// Whether the chunk at this position lies before the last head of the tile that is totalled.
  GF_INLINE bool is_dropped(i64 start) const {
    return start + chunk_size<Op> <= (Op::reversed ? reversed_end<Op> - 1 - last_head : last_head);
  }
  static GF_INLINE Acc dropped() { return Flagged{{}, 1}; }

  GF_INLINE void locate(In &in, i64 pack_index) {
    if (is_totalling) {
      const i64 place = Op::reversed ? pack_index + Op::width - 1 - last_head : last_head - pack_index;
      in.last_head = clamp_count(place + 1, Op::width + 1) - 1;
      in.segment = this->search(pack_index, {0, this->segments() - 1});
      return;
    }
    const u8 *own = marks() + static_cast<int>(pack_index - lowest);
    in.starts = bit_cast<Pack<u8, Op::width>>(widened(*reinterpret_cast<const Marks *>(own)));
    in.next_starts = own[Op::width];
    in.segment = this->search(pack_index, range);
  }

  GF_INLINE Acc element(const In &in, int slot, i64 index, i64) {
    Inner value = Op::element(in, slot, index, segment_of(in, slot, index));
    if constexpr (Op::seeded)
      if (is_head(in, slot))
        value = Op::combine(Op::seed(), value);
    return Flagged{value, is_totalling ? place_of(slot) <= in.last_head : is_head(in, slot)};
  }

  GF_INLINE Acc combine(const Acc &first, const Acc &second) {
    if (second.restarts != 0)
      return second;
    return Flagged{Op::combine(first.value, second.value), first.restarts};
  }

  static GF_INLINE Acc choose(bool which, const Acc &a, const Acc &b) {
    return Flagged{Op::choose(which, a.value, b.value), which ? a.restarts : b.restarts};
  }

  template <class Visit> static GF_INLINE void sum_leaves(Acc &a, const Acc &b, Visit visit) {
    Op::sum_leaves(a.value, b.value, visit);
  }

  GF_INLINE void emit(typename Op::Out &out, const In &in, int slot, i64 index, i64, const Acc &before,
                      const Acc &after) {
    const i64 segment = segment_of(in, slot, index);
    Inner earlier = before.value;
    if constexpr (Op::seeded)
      if (is_head(in, slot))
        earlier = Op::seed();
    Op::emit(out, in, slot, index, segment, earlier, after.value);
    if (Op::finishes && starts_at(in, Op::reversed ? slot : slot + 1))
      Op::finish(after.value, true, segment, Op::reversed ? this->end_of(segment) : index + 1);
  }

  /// The plain scan has no total of its own to give.
  GF_INLINE void finish(const Acc &, bool, i64, i64) {}

private:
  struct alignas(layout::mark_line_bytes) Line {
    u32 word[layout::mark_line_bytes / 4];
  };

  static GF_INLINE auto widened(const Marks &marks) {
    if constexpr (Op::width < 4)
      return u32{bit_cast<Raw<Marks>>(marks)};
    else
      return marks;
  }

  static GF_INLINE int tile_size() { return layout::scan_workers(block_size()) * chunk_size<Op>; }

  /// A byte for each element of the tile, and one more.
  static GF_INLINE u8 *marks() {
    return shared_at<u8>(layout::marks_offset(scan_shared_for<SegmentedScan>().bytes));
  }

  /// The index at which the way into a tile leaves its predecessor. The element there is the higher tile's.
  GF_INLINE i64 edge_index(i64 tile) const { return (Op::reversed ? tiles - tile : tile) * tile_size(); }

  GF_INLINE bool is_posted(i64 tile) const { return edge_index(tile) > 0 && edge_index(tile) < this->size(); }

  GF_INLINE Edge find_edge(i64 index) {
    const i64 segment = this->template seek<false>(index);
    return {segment, Op::reversed ? this->end_of(segment) - 1 : this->end_of(segment - 1)};
  }

  /// Returns whether its segments within the range hold any element.
  GF_INLINE bool mark_batch(i64 first) {
    i64 starts[batch_rounds];
    i64 ends[batch_rounds];
    const i64 last = op_min(range.last, first + batch_size - 1);
#pragma unroll
    for (int round = 0; round < batch_rounds; ++round) {
      const i64 segment = op_min(first + (round * warp_size) + lane_index(), last);
      starts[round] = this->start_of(segment);
      ends[round] = this->start_of(segment + 1);
    }
    bool holds_any = false;
#pragma unroll
    for (int round = 0; round < batch_rounds; ++round) {
      const i64 segment = first + (round * warp_size) + lane_index();
      if (segment > last)
        continue;
      this->inspect(segment, starts[round], ends[round]);
      const u64 place = static_cast<u64>(starts[round]) - static_cast<u64>(lowest);
      holds_any |= starts[round] < ends[round];
      if (starts[round] < ends[round] && place <= static_cast<u64>(tile_size()))
        marks()[static_cast<u32>(place)] = 1;
    }
    return ballot(holds_any) != 0;
  }

  static GF_INLINE int place_of(int slot) { return Op::reversed ? Op::width - 1 - slot : slot; }

  static GF_INLINE bool starts_at(const In &in, int slot) {
    return (slot == Op::width ? in.next_starts : in.starts.get(slot)) != 0;
  }

  /// In the order of travel.
  GF_INLINE bool is_head(const In &in, int slot) const {
    return is_totalling ? place_of(slot) == in.last_head : starts_at(in, Op::reversed ? slot + 1 : slot);
  }

  GF_INLINE i64 segment_of(const In &in, int slot, i64 index) {
    const i64 last = this->segments() - 1;
    if (is_totalling)
      return this->search(index, {in.segment, last});
    int starts = 0;
#pragma unroll
    for (int earlier = 1; earlier < Op::width; ++earlier)
      starts += earlier <= slot ? in.starts.get(earlier) : 0;
    // This is right unless empty segments lie in between.
    const i64 guess = op_min(in.segment + starts, last);
    return starts == 0 || this->start_of(guess + 1) > index ? guess : this->search(index, {guess, last});
  }
};

template <class Op> GF_INLINE void segmented_scan(SegmentedScan<Op> &op) {
  op.clear_marks();
  op.inspect_around([&] { scan(op); });
}

} // namespace gridfold::device
