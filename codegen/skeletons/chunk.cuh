// A chunk is the elements that one warp holds at a time: `rows` rows, each of 32 packs, one pack to a lane.
// So a warp's accesses are contiguous, and a lane's are up to 16 bytes wide.
//
// Positions count in the order of travel. A reversed kernel starts from n rounded up to a whole pack, so that its
// packs are as aligned as a forward kernel's; only its very first pack has empty slots at the front.
#pragma once

#include "warp.cuh"

namespace gridfold::device {

template <class Op> constexpr int chunk_size = warp_size * Op::rows * Op::width;

/// One past the last position that holds an element.
template <class Op> GF_INLINE i64 end_position(const Op &op) {
  return Op::reversed ? (op.args.n + Op::width - 1) & -static_cast<i64>(Op::width) : op.args.n;
}

/// Whether every position of the chunk at `start` holds an element.
template <class Op> GF_INLINE bool is_full(const Op &op, i64 start) {
  return start + chunk_size<Op> <= end_position(op) && start >= end_position(op) - op.args.n;
}

/// `Full` promises `is_full`, and every check below then folds away. Alignment changes only how elements are
/// moved, never how they are combined.
template <class Op, bool Full> class Chunk {
public:
  using Acc = typename Op::Acc;
  static constexpr int rows = Op::rows;
  static constexpr int width = Op::width;

  GF_INLINE Chunk(Op &op, i64 start)
      : op_(op), first_(Op::reversed ? end_position(op) - width - start - (lane_index() * width) : start + (lane_index() * width)),
        begin_(start == 0 ? static_cast<int>(end_position(op) - op.args.n) : 0),
        end_(clamp_count(end_position(op) - start, chunk_size<Op>)) {}

  /// Whether this lane's `k`th position in a row holds an element.
  GF_INLINE bool holds(int row, int k) const {
    const int position = (row * row_size) + (lane_index() * width) + k;
    return Full || (position >= begin_ && position < end_);
  }

  /// How many lanes hold anything in a row. They are the first ones.
  GF_INLINE int lanes(int row) const {
    return Full ? warp_size : clamp_count(divide_up(end_ - (row * row_size), width), warp_size);
  }

  /// The array index of this lane's `k`th position in a row.
  GF_INLINE i64 index(int row, int k) const { return pack_index(row) + slot(k); }

  /// Loads what `element` needs.
  template <Reuse Hint> GF_INLINE void load_for_element() {
    load<Hint>([&](auto &in, auto visit) { op_.element_streams(in, visit); });
  }

  /// Loads what `element` and `emit` need.
  template <Reuse Hint> GF_INLINE void load_all() {
    load<Hint>([&](auto &in, auto visit) {
      op_.element_streams(in, visit);
      op_.each_streams(in, visit);
    });
  }

  GF_INLINE Acc element(int row, int k) { return op_.element(in_[row], slot(k), index(row, k)); }

  GF_INLINE void emit(typename Op::Out &out, int row, int k, const Acc &before, const Acc &after) {
    op_.emit(out, in_[row], slot(k), index(row, k), before, after);
  }

  template <Reuse Hint> GF_INLINE void store(typename Op::Out &out, int row) {
    if (Full && op_.outputs_aligned()) {
      op_.outputs(out, [&](auto &pack, auto *array) { pack.template store<Hint>(array + pack_index(row)); });
      return;
    }
#pragma unroll
    for (int k = 0; k < width; ++k)
      if (holds(row, k))
        op_.outputs(out, [&](auto &pack, auto *array) { write(array, index(row, k), pack.get(slot(k))); });
  }

  /// Appends this lane's elements of a row.
  GF_INLINE void append_row(Running<Op> &running, int row) {
#pragma unroll
    for (int k = 0; k < width; ++k)
      if (holds(row, k))
        running.append(op_, element(row, k));
  }

  /// The fold of all this lane's elements, which are not adjacent: the operator must commute.
  GF_INLINE Running<Op> lane_total() {
    Running<Op> total;
#pragma unroll
    for (int row = 0; row < rows; ++row)
      append_row(total, row);
    return total;
  }

  /// The fold of the whole chunk, in lane 0. The chunk must not be empty.
  GF_INLINE Acc total() {
    if constexpr (Op::commutes)
      return warp_fold(op_, lane_total().value, lanes(0));
    else if constexpr (Full)
      return total_by_exchange();
    else
      return total_row_by_row();
  }

private:
  static constexpr int row_size = warp_size * width;

  static GF_INLINE int slot(int k) { return Op::reversed ? width - 1 - k : k; }
  GF_INLINE i64 pack_index(int row) const { return first_ + (Op::reversed ? -row * row_size : row * row_size); }

  template <Reuse Hint, class Streams> GF_INLINE void load(Streams streams) {
    if (Full && op_.inputs_aligned()) {
#pragma unroll
      for (int row = 0; row < rows; ++row)
        streams(in_[row], [&](auto &pack, auto *array) { pack.template load<Hint>(array + pack_index(row)); });
      return;
    }
#pragma unroll
    for (int row = 0; row < rows; ++row)
#pragma unroll
      for (int k = 0; k < width; ++k)
        if (holds(row, k))
          streams(in_[row], [&](auto &pack, auto *array) { pack.set(slot(k), read(array, index(row, k))); });
  }

  GF_INLINE Acc pack_total(int row) {
    Running<Op> pack;
    append_row(pack, row);
    return pack.value;
  }

  GF_INLINE Acc total_row_by_row() {
    Running<Op> total;
#pragma unroll
    for (int row = 0; row < rows; ++row) {
      const Acc row_total = warp_fold(op_, pack_total(row), lanes(row));
      if (lane_index() == 0 && lanes(row) > 0)
        total.append(op_, row_total);
    }
    return total.value;
  }

  /// Folding each row across the warp would take 5 shuffles a row. Instead, neighbouring lanes trade rows: one takes
  /// both halves of the even row, the other of the odd row. That halves the rows in each lane, for `rows + 4` in all.
  GF_INLINE Acc total_by_exchange() {
    const int lane = lane_index();
    Acc part[rows];
#pragma unroll
    for (int row = 0; row < rows; ++row)
      part[row] = pack_total(row);
#pragma unroll
    for (int distance = 1; distance < rows; distance *= 2) {
      const bool upper = (lane & distance) != 0;
#pragma unroll
      for (int pair = 0; pair < rows / 2; ++pair) {
        if (pair >= rows / (2 * distance))
          continue;
        const Acc even = part[2 * pair];
        const Acc odd = part[(2 * pair) + 1];
        const Acc other = shuffle_xor(Op::choose(upper, even, odd), distance);
        part[pair] = op_.combine(Op::choose(upper, other, even), Op::choose(upper, odd, other));
      }
    }
    // Lane l now holds `rows` lanes' worth of row l % rows. Finish each row, then join the rows.
    Acc value = part[0];
#pragma unroll step_unroll<Acc>
    for (int distance = rows; distance < warp_size; distance *= 2) {
      const Acc later = shuffle_down(value, distance);
      if (lane % (2 * distance) < rows)
        value = op_.combine(value, later);
    }
    if constexpr (rows > 1)
      value = warp_fold(op_, value, rows);
    return value;
  }

  Op &op_;
  i64 first_;
  int begin_;
  int end_;
  typename Op::In in_[rows];
};

} // namespace gridfold::device
