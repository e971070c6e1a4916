// Segmented folds and scans, as one plain scan over all the elements. So the work is even, however long,
// short or empty the segments are. Rows that are too few for the rows skeleton run this way too.
//
// Each running value carries a flag that says whether a segment starts within it, and the operator drops what
// comes before such a flag. The user's operator so sees only neighbours within a segment. A fold is such a
// scan that writes only at each segment's end.
//
// Nothing as long as the elements marks the segments. A warp finds those that touch its chunk by a 32-way
// search of the offsets, and each lane then bisects that range. Afterwards, the threads share the offsets
// out, to check them and to finish the empty segments. Bad offsets give nonsense, but never an access out of
// range.
//
// It needs in `Op`: uniform, segments, row_length, and unless uniform boundary and audit.
#pragma once

#include "scan.cuh"

namespace gridfold::device {

template <class Op> struct Segmented : Op {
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

  /// The first and the last segment that a run of elements may be in.
  struct Range {
    i64 first;
    i64 last;
  };

  GF_INLINE i64 start_of(i64 segment) {
    if constexpr (Op::uniform)
      return segment * this->row_length();
    else
      return this->boundary(segment);
  }

  /// The whole warp calls this.
  GF_INLINE Range bracket(i64 lowest, int count) {
    const i64 last = this->segments() - 1;
    const i64 highest = lowest + count - 1;
    if constexpr (Op::uniform)
      return {(lowest < 0 ? 0 : lowest) / this->row_length(), last};
    const i64 first = search_together(lowest, {0, last});
    // Without empty segments, there are no more of them than elements.
    const i64 near = first + count < last && start_of(first + count + 1) > highest ? first + count : last;
    return {first, start_of(first + 1) > highest ? first : search_together(highest, {first, near})};
  }

  /// Marks the pack at `index`.
  GF_INLINE void locate(In &in, i64 index, const Range &range) {
    in.starts = 0;
    in.ends = 0;
    in.segment = search(index, range);
    i64 segment = in.segment;
    i64 start = start_of(segment);
    i64 end = start_of(segment + 1);
#pragma unroll
    for (int slot = 0; slot < Op::width; ++slot) {
      if (index + slot >= end && segment < range.last) {
        start = end;
        segment = segment_from(segment + 1, index + slot, range.last);
        end = start_of(segment + 1);
      }
      in.starts |= static_cast<u32>(index + slot == start) << slot;
      in.ends |= static_cast<u32>(index + slot + 1 == end) << slot;
    }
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
      Op::finish(after.value, true, segment, Op::reversed ? end_of(segment) : index + 1);
  }

  /// The plain scan has no total of its own to give.
  GF_INLINE void finish(const Acc &, bool, i64, i64) {}

  GF_INLINE void audit_segments() {
#pragma unroll 1
    for (i64 segment = (block_index() * block_size()) + thread_index(); segment < this->segments();
         segment += grid_size() * block_size()) {
      this->audit(segment);
      if (Op::finishes && start_of(segment) == start_of(segment + 1))
        Op::finish(Running<Op>::from_seed(*this).value, false, segment, end_of(segment));
    }
  }

private:
  /// In the order of travel.
  static GF_INLINE bool is_head(const In &in, int slot) {
    return (((Op::reversed ? in.ends : in.starts) >> slot) & 1) != 0;
  }

  GF_INLINE i64 end_of(i64 segment) {
    const i64 end = start_of(segment + 1);
    return end < 0 || end > this->size() ? this->size() : end;
  }

  /// The last segment in the range that starts at or before `index`. That is the one that holds it.
  GF_INLINE i64 search(i64 index, Range range) {
    if constexpr (Op::uniform) {
      const i64 beyond = index - start_of(range.first);
      return range.first + (beyond < this->row_length() ? 0 : static_cast<u64>(beyond) / this->row_length());
    }
#pragma unroll 1
    while (range.first < range.last) {
      const i64 middle = (range.first + range.last + 1) >> 1;
      if (start_of(middle) <= index)
        range.first = middle;
      else
        range.last = middle - 1;
    }
    return range.first;
  }

  GF_INLINE i64 search_together(i64 index, Range range) {
#pragma unroll 1
    while (range.first < range.last) {
      const i64 step = divide_up<i64>(range.last - range.first, warp_size);
      const i64 probe = range.first + (step * (lane_index() + 1));
      range.first += step * count_ones(ballot(probe <= range.last && start_of(probe) <= index));
      range.last = range.first + step - 1 < range.last ? range.first + step - 1 : range.last;
    }
    return range.first;
  }

  /// `guess` is right unless empty segments lie in between.
  GF_INLINE i64 segment_from(i64 guess, i64 index, i64 last) {
    return Op::uniform || start_of(guess + 1) > index ? guess : search(index, {guess, last});
  }

  GF_INLINE i64 segment_of(const In &in, int slot, i64 index) {
    const i64 last = this->segments() - 1;
    const i64 guess = in.segment + count_ones(in.starts & ((2U << slot) - 2));
    return guess == in.segment ? guess : segment_from(guess < last ? guess : last, index, last);
  }
};

template <class Op> GF_INLINE void segments(Segmented<Op> &op) {
  scan(op);
  if constexpr (!Op::uniform)
    op.audit_segments();
}

} // namespace gridfold::device
