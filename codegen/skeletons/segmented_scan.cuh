// Segmented scans, as one plain scan over all the elements. So the work is even, however long, short or empty
// the segments are.
//
// Each running value carries a flag that says whether a segment starts within it, and the operator drops what
// comes before such a flag. The user's operator so sees only neighbours within a segment.
//
// Nothing as long as the elements marks the segments. A warp seeks the one that holds its chunk's first
// element, and sets a bit in shared memory for each boundary from there on.
#pragma once

#include "offsets.cuh"
#include "scan.cuh"

namespace gridfold::device {

template <class Op> struct SegmentedScan : WithOffsets<Op> {
  static constexpr bool segmented = true;
  static constexpr bool resized = true;
  static constexpr bool emits = false;
  static constexpr bool seeded = false;
  static constexpr bool commutes = false;
  static constexpr bool finishes = false;

  using Inner = typename Op::Acc;
  struct Flagged {
    typename Op::Fields value;
    u32 restarts;
  };
  using Acc = typename AccumulatorOf<Flagged>::Type;

  struct In : Op::In {
    /// That of the pack's first element.
    i64 segment;
    /// A bit for each slot that starts a segment, and for each that ends one.
    u32 starts;
    u32 ends;
  };

  using Range = typename WithOffsets<Op>::Range;

  /// Marks the boundaries among `count` elements from `lowest` on, and at both edges. The whole warp calls
  /// this.
  GF_INLINE Range mark(i64 lowest, int count) {
    sync_warp();
    if (lane_index() < layout::boundary_words)
      boundaries()[lane_index()] = 0;
    const i64 first = this->seek(op_max(lowest, i64{0}));
    sync_warp();
    const auto set = [&](i64 at) {
      if (at >= lowest && at <= lowest + count)
        update_atomically<Atomic::Or>(boundaries() + ((at - lowest) >> 5), 1U << ((at - lowest) & 31));
    };
    if (lane_index() == 0)
      set(this->start_of(first));
    const i64 beyond = this->walk(first, lowest + count, [&](i64, i64, i64 end) { set(end); });
    sync_warp();
    return {first, op_min(beyond, this->segments() - 1)};
  }

  /// Takes the marks of the pack that lies `offset` elements from `lowest`.
  GF_INLINE void locate(In &in, i64 lowest, int offset, const Range &range) {
    const u32 *words = boundaries() + (offset >> 5);
    const u64 bits = (words[0] | (u64{words[1]} << 32)) >> (offset & 31);
    in.starts = static_cast<u32>(bits);
    in.ends = static_cast<u32>(bits >> 1);
    in.segment = this->search(lowest + offset, range);
  }

  GF_INLINE Acc element(const In &in, int slot, i64 index, i64) {
    Inner value = Op::element(in, slot, index, segment_of(in, slot, index));
    if constexpr (Op::seeded)
      if (is_head(in, slot))
        value = Op::combine(Op::seed(), value);
    return Flagged{value, is_head(in, slot)};
  }

  GF_INLINE Acc combine(const Acc &first, const Acc &second) {
    if (second.restarts != 0)
      return second;
    return Flagged{Op::combine(first.value, second.value), first.restarts};
  }

  static GF_INLINE Acc choose(bool which, const Acc &a, const Acc &b) {
    return Flagged{Op::choose(which, a.value, b.value), which ? a.restarts : b.restarts};
  }

  GF_INLINE void emit(typename Op::Out &out, const In &in, int slot, i64 index, i64, const Acc &before,
                      const Acc &after) {
    const i64 segment = segment_of(in, slot, index);
    Inner earlier = before.value;
    if constexpr (Op::seeded)
      if (is_head(in, slot))
        earlier = Op::seed();
    Op::emit(out, in, slot, index, segment, earlier, after.value);
    if (Op::finishes && (((Op::reversed ? in.starts : in.ends) >> slot) & 1) != 0)
      Op::finish(after.value, true, segment, Op::reversed ? this->end_of(segment) : index + 1);
  }

  /// The plain scan has no total of its own to give.
  GF_INLINE void finish(const Acc &, bool, i64, i64) {}

private:
  /// In the order of travel.
  static GF_INLINE bool is_head(const In &in, int slot) {
    return (((Op::reversed ? in.ends : in.starts) >> slot) & 1) != 0;
  }

  GF_INLINE u32 *boundaries() const {
    const unsigned bytes = layout::scan_shared(block_size(), sizeof(Acc), 0).bytes;
    return shared_at<u32>(layout::marks_offset(bytes)) + (this->warp * layout::boundary_words);
  }

  /// `guess` is right unless empty segments lie in between.
  GF_INLINE i64 segment_from(i64 guess, i64 index, i64 last) {
    return Op::uniform || this->start_of(guess + 1) > index ? guess : this->search(index, {guess, last});
  }

  GF_INLINE i64 segment_of(const In &in, int slot, i64 index) {
    const i64 last = this->segments() - 1;
    const i64 guess = in.segment + count_ones(in.starts & ((2U << slot) - 2));
    return guess == in.segment ? guess : segment_from(guess < last ? guess : last, index, last);
  }
};

template <class Op> GF_INLINE void segmented_scan(SegmentedScan<Op> &op) {
  scan(op);
  op.audit_segments();
}

} // namespace gridfold::device
