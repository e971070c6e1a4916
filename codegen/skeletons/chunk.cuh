// A chunk is the elements that one warp holds at a time: `rows` rows, each of 32 packs, one pack to a lane.
// So a warp's accesses are contiguous, and a lane's are up to 16 bytes wide.
//
// Positions count in the order of travel. A reversed kernel starts from n rounded up to a whole pack, so that
// its packs are as aligned as a forward kernel's; only its very first pack has empty slots at the front.
//
// A chunk with empty slots is taken one row at a time, in a loop. At most two warps of a grid meet one, and
// unrolling it too would raise every warp's registers by half and double the time to compile.
#pragma once

#include "warp.cuh"

namespace gridfold::device {

template <class Op> constexpr int row_size = warp_size * Op::width;
template <class Op> constexpr int chunk_size = Op::rows * row_size<Op>;

/// One past the last position that holds an element.
template <class Op> GF_INLINE i64 end_position(const Op &op) {
  return Op::reversed ? (op.size() + Op::width - 1) & -static_cast<i64>(Op::width) : op.size();
}

/// Whether every position of the chunk at `start` holds an element.
template <class Op> GF_INLINE bool is_full(const Op &op, i64 start) {
  return start + chunk_size<Op> <= end_position(op) && start >= end_position(op) - op.size();
}

/// A warp's view of a full chunk, for which every check below folds away, or else of one row that may have
/// empty slots. Alignment changes only how elements are moved, never how they are combined.
template <class Op, bool Full> class Rows {
public:
  using Acc = typename Op::Acc;
  static constexpr int count = Full ? Op::rows : 1;
  static constexpr int width = Op::width;

  GF_INLINE Rows(Op &op, i64 start)
      : op_(op), first_(Op::reversed ? end_position(op) - width - start - (lane_index() * width)
                                     : start + (lane_index() * width)),
        begin_(start == 0 ? static_cast<int>(end_position(op) - op.size()) : 0),
        end_(clamp_count(end_position(op) - start, row_size<Op>)) {}

  /// Whether the `k`th position of this lane's packs holds an element.
  GF_INLINE bool holds(int k) const {
    const int position = (lane_index() * width) + k;
    return Full || (position >= begin_ && position < end_);
  }

  /// How many lanes hold anything. They are the first ones.
  GF_INLINE auto lanes() const {
    if constexpr (Full)
      return AllLanes();
    else
      return divide_up(end_, width);
  }

  /// The array index of this lane's `k`th position in a row.
  GF_INLINE i64 index(int row, int k) const { return pack_index(row) + slot(k); }

  /// Loads what `element` and `emit` need.
  template <Reuse Hint> GF_INLINE void load_all() {
    load<Hint>([&](auto &in, auto visit) {
      op_.element_streams(in, visit);
      op_.each_streams(in, visit);
    });
  }

  /// Asks for this lane's part of a row, and does not wait for it.
  GF_INLINE void prefetch_row() {
    const auto fetch = [&](auto &, auto *array) { prefetch(array + index(0, 0)); };
    if (holds(0)) {
      op_.element_streams(in_[0], fetch);
      op_.each_streams(in_[0], fetch);
    }
  }

  GF_INLINE Acc element(int row, int k) { return op_.element(in_[row], slot(k), index(row, k), 0); }
  GF_INLINE i64 destination(int row, int k) { return op_.destination(in_[row], slot(k), index(row, k)); }

  GF_INLINE auto emit(typename Op::Out &out, int row, int k, const Acc &before, const Acc &after) {
    return op_.emit(out, in_[row], slot(k), index(row, k), 0, before, after);
  }

  /// Writes all that needs no running value.
  GF_INLINE void emit_all() {
#pragma unroll
    for (int row = 0; row < count; ++row) {
      typename Op::Out out;
#pragma unroll
      for (int k = 0; k < width; ++k)
        if (holds(k))
          emit(out, row, k, {}, {});
      store<Reuse::Unknown>(out, row);
    }
  }

  /// Loads what a fold needs, and writes what it has to write on the way.
  template <Reuse Hint> GF_INLINE void load_for_fold() {
    if constexpr (Op::emits) {
      load_all<Hint>();
      emit_all();
    } else {
      load<Hint>([&](auto &in, auto visit) { op_.element_streams(in, visit); });
    }
  }

  template <Reuse Hint> GF_INLINE void store(typename Op::Out &out, int row) {
    if (Full && op_.outputs_aligned()) {
      op_.outputs(out, [&](auto &pack, auto *array) { pack.template store<Hint>(array + pack_index(row)); });
      return;
    }
#pragma unroll
    for (int k = 0; k < width; ++k)
      if (holds(k))
        op_.outputs(out, [&](auto &pack, auto *array) { write(array, index(row, k), pack.get(slot(k))); });
  }

  /// Appends this lane's elements of a row.
  GF_INLINE void append_pack(Running<Op> &running, int row) {
#pragma unroll
    for (int k = 0; k < width; ++k)
      if (holds(k))
        running.append(op_, element(row, k));
  }

private:
  static GF_INLINE int slot(int k) { return Op::reversed ? width - 1 - k : k; }
  GF_INLINE i64 pack_index(int row) const { return first_ + ((Op::reversed ? -row : row) * row_size<Op>); }

  template <Reuse Hint, class Streams> GF_INLINE void load(Streams streams) {
    load_packs<Hint>(streams);
    if constexpr (Op::segmented) {
#pragma unroll
      for (int row = 0; row < count; ++row)
        op_.locate(in_[row], pack_index(row));
    }
  }

  template <Reuse Hint, class Streams> GF_INLINE void load_packs(Streams streams) {
    if (Full && op_.inputs_aligned()) {
#pragma unroll
      for (int row = 0; row < count; ++row)
        streams(in_[row],
                [&](auto &pack, auto *array) { pack.template load<Hint>(array + pack_index(row)); });
      return;
    }
#pragma unroll
    for (int row = 0; row < count; ++row)
#pragma unroll
      for (int k = 0; k < width; ++k)
        if (holds(k))
          streams(in_[row], [&](auto &pack, auto *array) { pack.set(slot(k), read(array, index(row, k))); });
  }

  Op &op_;
  i64 first_;
  int begin_;
  int end_;
  typename Op::In in_[count];
};

template <class Op> using FullChunk = Rows<Op, true>;
template <class Op> using PartialRow = Rows<Op, false>;

/// Asks the L2 cache for the chunk at `start` if it is full, and does not wait for it.
template <class Op> GF_INLINE void prefetch_chunk(Op &op, i64 start) {
  if (!is_full(op, start))
    return;
  const i64 lowest = Op::reversed ? end_position(op) - start - chunk_size<Op> : start;
  const auto fetch = [&](auto &, auto *array) {
    constexpr int line = 128 / sizeof *array;
#pragma unroll
    for (int first = 0; first < chunk_size<Op>; first += warp_size * line)
      if (const int own = first + (lane_index() * line); own < chunk_size<Op>)
        prefetch_line(array + lowest + own);
  };
  typename Op::In in;
  op.element_streams(in, fetch);
  op.each_streams(in, fetch);
}

/// Calls `visit` on each row of the chunk at `start` that holds anything.
template <class Op, class Visit> GF_INLINE void for_each_partial_row(Op &op, i64 start, Visit visit) {
  // Otherwise each row would wait for memory in turn.
#pragma unroll 1
  for (int row = 1; row < Op::rows && start + (row * row_size<Op>) < end_position(op); ++row)
    PartialRow<Op>(op, start + (row * row_size<Op>)).prefetch_row();
#pragma unroll 1
  for (int row = 0; row < Op::rows && start < end_position(op); ++row, start += row_size<Op>) {
    PartialRow<Op> partial(op, start);
    visit(partial);
  }
}

} // namespace gridfold::device
