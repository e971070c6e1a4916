// Finding segments by their offsets, for the two skeletons that have them. Rows that are too few for the rows
// skeleton count as segments of one length.
//
// Bad offsets give nonsense, but never an access out of range or a loop without end. Afterwards, the threads
// share the offsets out, to check them and to finish the empty segments.
//
// It needs in `Op`: uniform, segments, row_length, and unless uniform boundary and audit.
#pragma once

#include "scalar.cuh"
#include "warp.cuh"

namespace gridfold::device {

template <class Op> struct WithOffsets : Op {
  /// The first and the last segment that an element may be in.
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

  /// It is within the elements even if the offsets are bad.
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

  /// The same among all segments, by the whole warp. It first probes at doubling distances from where equal
  /// lengths would put the answer.
  GF_INLINE i64 seek(i64 index) {
    const i64 last = this->segments() - 1;
    if constexpr (Op::uniform)
      return search(index, {0, last});
    const auto guess = static_cast<i64>(static_cast<f64>(index) * static_cast<f64>(last + 1) /
                                        static_cast<f64>(this->size()));
    const int side = lane_index() - (warp_size / 2);
    const i64 probe = op_min(op_max(guess + (side < 0 ? -(1 << -side) / 2 : (1 << side) / 2), i64{0}), last);
    const int passed = leading_lanes(start_of(probe) <= index);
    const i64 below = shuffle(probe, passed > 0 ? passed - 1 : 0);
    const i64 above = shuffle(probe, passed % warp_size);
    return search_together(index, {passed > 0 ? below : 0, passed < warp_size ? above - 1 : last});
  }

  /// The warp goes through the segments from `segment` on that end by `limit`, and visits each with its start
  /// and its end. It may skip empty ones. Returns the first that ends later, or the number of segments.
  template <class Visit> GF_INLINE i64 walk(i64 segment, i64 limit, Visit visit) {
    const i64 count = this->segments();
#pragma unroll 1
    for (int passed = warp_size; passed == warp_size && segment < count;) {
      const i64 own = segment + lane_index();
      const i64 start = own < count ? start_of(own) : 0;
      const i64 end = own < count ? start_of(own + 1) : limit + 1;
      passed = leading_lanes(end <= limit);
      if (lane_index() < passed)
        visit(own, start, end);
      segment += passed;
      if (!Op::uniform && passed == warp_size)
        segment = skip_empty(segment, shuffle(end, warp_size - 1));
    }
    return segment;
  }

  GF_INLINE void audit_segments() {
    if constexpr (!Op::uniform) {
#pragma unroll 4
      for (i64 segment = (block_index() * block_size()) + thread_index(); segment < this->segments();
           segment += grid_size() * block_size()) {
        this->audit(segment);
        if (Op::finishes && start_of(segment) == start_of(segment + 1))
          Op::finish(Running<Op>::from_seed(*this).value, false, segment, end_of(segment));
      }
    }
  }

private:
  /// How many lanes from the first on say yes.
  static GF_INLINE int leading_lanes(bool vote) { return static_cast<int>(op_ctz(~ballot(vote))); }

  /// Moves on from a segment that starts at `start`, if a long run of empty ones begins there. Looking for
  /// that also brings the next few rounds' offsets into the cache together.
  GF_INLINE i64 skip_empty(i64 segment, i64 start) {
    constexpr i64 sector = 4;
    const i64 ahead = start_of(op_min(segment + (sector * lane_index()) + 1, this->segments()));
    return ballot(ahead > start) != 0 ? segment : search_together(start, {segment, this->segments() - 1});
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
};

} // namespace gridfold::device
