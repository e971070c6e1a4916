// Finding segments by their offsets, for the two skeletons that have them.
//
// Whoever marks a segment also inspects it: checks its offsets, and finishes it if it is empty. So the
// offsets need no pass of their own. Only long runs of empty segments are skipped, in whole batches, and the
// grid shares those out. Bad offsets give nonsense, but never an access out of range or a loop without end.
//
// It needs in `Op`: segments, boundary and audit.
#pragma once

#include "scalar.cuh"
#include "warp.cuh"

namespace gridfold::device {

/// A warp loads the offsets of a batch of segments at once, in this many rounds.
constexpr int batch_rounds = 4;
constexpr int batch_size = batch_rounds * warp_size;

/// How many lanes from the first on say yes.
GF_INLINE int leading_lanes(bool vote) { return static_cast<int>(op_ctz(~ballot(vote))); }

template <class Op> struct WithOffsets : Op {
  /// The first and the last segment that an element may be in.
  struct Range {
    i64 first;
    i64 last;
  };

  GF_INLINE i64 start_of(i64 segment) { return this->boundary(segment); }

  /// It is within the elements even if the offsets are bad.
  GF_INLINE i64 end_of(i64 segment) {
    const i64 end = start_of(segment + 1);
    return end < 0 || end > this->size() ? this->size() : end;
  }

  /// The last segment in the range that starts at or before `index`. That is the one that holds it. Each step
  /// waits for memory once, however many `Probes` it makes.
  template <int Probes = 1> GF_INLINE i64 search(i64 index, Range range) {
#pragma unroll 1
    while (range.first < range.last) {
      const i64 step = step_for(range, Probes);
      int passed = 0;
#pragma unroll
      for (int probe = 1; probe <= Probes; ++probe)
        passed += starts_by(index, range.first + (step * probe), range);
      narrow(range, step, passed);
    }
    return range.first;
  }

  /// The same among all segments, by one thread or by a whole warp.
  template <bool Together> GF_INLINE i64 seek(i64 index) {
    const Range all{0, this->segments() - 1};
    // Where equal lengths would put it.
    const i64 guess =
        op_min(all.last, static_cast<i64>(static_cast<f64>(index) * static_cast<f64>(all.last + 1) /
                                          static_cast<f64>(this->size())));
    if ((start_of(guess) <= index) & (index < start_of(guess + 1)))
      return guess;
    // Every search starts alike, so that its first probes are in the cache.
    if constexpr (Together)
      return search_together(index, all);
    else
      return search<7>(index, all);
  }

  GF_INLINE void inspect(i64 segment, i64 start, i64 end) {
    if (start < end)
      return;
    this->audit(segment);
    if (Op::finishes && start == end)
      Op::finish(Running<Op>::from_seed(*this).value, false, segment, end_of(segment));
  }

  /// The first batch from this one on that may hold an element, by the whole warp. `inspect_skipped` takes
  /// those in between, or else finds offsets that fall.
  GF_INLINE i64 skip_empty_batches(i64 batch) {
    const i64 start = start_of(batch * batch_size);
    const i64 later = search_together(start, {batch * batch_size, this->segments() - 1}) / batch_size;
    return start_of(later * batch_size) == start ? later : batch;
  }

  /// Runs the skeleton, and inspects what it skips. That is quicker afterwards. But bad offsets may feed a
  /// loop nonsense, and it gives up only once the fault is known.
  template <class Skeleton> GF_INLINE void inspect_around(Skeleton skeleton) {
    if constexpr (Op::has_loops)
      inspect_skipped();
    skeleton();
    if constexpr (!Op::has_loops)
      inspect_skipped();
  }

  /// Inspects the outermost offsets, and each batch that ends no later than it starts.
  GF_INLINE void inspect_skipped() {
    const i64 count = this->segments();
    if ((Op::has_loops || block_index() == 0) && thread_index() < 2 && count > 0)
      this->audit(thread_index() * (count - 1));
    const i64 warps = block_size() / warp_size;
#pragma unroll 1
    for (i64 first = ((block_index() * warps) + this->warp) * warp_size * batch_size; first < count;
         first += grid_size() * warps * warp_size * batch_size) {
      const i64 own = first + (i64{lane_index()} * batch_size);
      u32 skipped = ballot(own < count && start_of(own) >= start_of(op_min(own + batch_size, count)));
#pragma unroll 1
      for (; skipped != 0; skipped &= skipped - 1) {
        const i64 lowest = first + (i64{op_ctz(skipped)} * batch_size);
        inspect_range(lowest, op_min(lowest + batch_size, count));
      }
    }
  }

  /// By the whole warp, up to but not including `limit`.
  GF_INLINE void inspect_range(i64 first, i64 limit) {
#pragma unroll 1
    for (i64 segment = first + lane_index(); segment < limit; segment += warp_size)
      inspect(segment, start_of(segment), start_of(segment + 1));
  }

private:
  static GF_INLINE i64 step_for(const Range &range, u32 probes) {
    return static_cast<i64>((static_cast<u64>(range.last - range.first) / (probes + 1)) + 1);
  }

  GF_INLINE bool starts_by(i64 index, i64 probe, const Range &range) {
    return (start_of(op_min(probe, range.last)) <= index) & (probe <= range.last);
  }

  static GF_INLINE void narrow(Range &range, i64 step, int passed) {
    range.first += step * passed;
    range.last = op_min(range.first + step - 1, range.last);
  }

  GF_INLINE i64 search_together(i64 index, Range range) {
#pragma unroll 1
    while (range.first < range.last) {
      const i64 step = step_for(range, warp_size - 1);
      narrow(range, step,
             count_ones(ballot(starts_by(index, range.first + (step * (lane_index() + 1)), range))));
    }
    return range.first;
  }
};

} // namespace gridfold::device
