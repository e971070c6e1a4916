// Folds and scans of many rows. A team takes a row from end to end: one thread, part of a warp, a warp, or
// the whole block. Teams share nothing, so this needs no scratch.
//
// In each step a member loads `rows` packs, which lie a team apart. The team scans each set of packs in turn,
// and every member keeps the running value. If a fold's operator commutes, members meet only at the row's
// end.
//
// It needs in `Op`: team (0 for the block), scans, segments and row_length.
#pragma once

#include "warp.cuh"

namespace gridfold::device {

template <class Op> class Team {
public:
  using Acc = typename Op::Acc;

  GF_INLINE explicit Team(Op &op) : op_(op), length_(op.row_length()), member_(thread_index() % threads()) {}

  static GF_INLINE int threads() { return Op::team == 0 ? block_size() : Op::team; }

  /// A team beyond the last row holds nothing, but must keep step with its warp.
  GF_INLINE void run(i64 row, bool is_real) {
    row_ = row;
    held_ = is_real ? length_ : 0;
    Running<Op> running = is_real ? Running<Op>::from_seed(op_) : Running<Op>();
    Running<Op> own;
    const i64 stride = threads() * width;
#pragma unroll 1
    for (i64 start = 0; start < length_; start += Op::rows * stride) {
      typename Op::In in[Op::rows];
#pragma unroll
      for (int i = 0; i < Op::rows; ++i)
        load(in[i], start + (i * stride));
#pragma unroll
      for (int i = 0; i < Op::rows; ++i)
        if (start + (i * stride) < length_)
          take(in[i], start + (i * stride), running, own);
    }
    if (meets_late && length_ > 0)
      advance(running, own.value, members_from(0));
    if (Op::finishes && is_real && member_ == 0)
      op_.finish(running.value, length_ > 0, row, (row + 1) * length_);
  }

private:
  static constexpr int width = Op::width;
  static constexpr bool meets_late = Op::commutes && !Op::scans;

  // Positions count in the order of travel. `start` is that of the first member's pack.
  GF_INLINE int count_at(i64 start) const { return clamp_count(held_ - start - (member_ * width), width); }
  GF_INLINE int members_from(i64 start) const {
    return clamp_count(divide_up<i64>(held_ - start, width), threads());
  }
  static GF_INLINE int slot(int k) { return Op::reversed ? width - 1 - k : k; }

  /// The index of the pack's slot 0.
  GF_INLINE i64 pack_index(i64 start) const {
    const i64 position = start + (member_ * width);
    return (row_ * length_) + (Op::reversed ? length_ - width - position : position);
  }

  GF_INLINE void load(typename Op::In &in, i64 start) {
    const auto streams = [&](auto visit) {
      op_.element_streams(in, visit);
      op_.each_streams(in, visit);
    };
    const i64 first = pack_index(start);
    const int count = count_at(start);
    if (count == width && first % width == 0 && op_.inputs_aligned()) {
      streams([&](auto &pack, auto *array) { pack.template load<Reuse::Unknown>(array + first); });
      return;
    }
#pragma unroll
    for (int k = 0; k < width; ++k)
      if (k < count)
        streams([&](auto &pack, auto *array) { pack.set(slot(k), read(array, first + slot(k))); });
  }

  GF_INLINE void store(typename Op::Out &out, i64 first, int count) {
    if (count == width && first % width == 0 && op_.outputs_aligned()) {
      op_.outputs(out, [&](auto &pack, auto *array) { pack.template store<Reuse::Unknown>(array + first); });
      return;
    }
#pragma unroll
    for (int k = 0; k < width; ++k)
      if (k < count)
        op_.outputs(out, [&](auto &pack, auto *array) { write(array, first + slot(k), pack.get(slot(k))); });
  }

  GF_INLINE void take(const typename Op::In &in, i64 start, Running<Op> &running, Running<Op> &own) {
    const i64 first = pack_index(start);
    const int count = count_at(start);
    Acc elements[width] = {};
    if (!meets_late)
      own = {};
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (k >= count)
        continue;
      elements[k] = op_.element(in, slot(k), first + slot(k), row_);
      own.append(op_, elements[k]);
    }
    Running<Op> through = meets_late ? Running<Op>() : advance(running, own.value, members_from(start));
    if (!Op::scans && !Op::emits)
      return;
    typename Op::Out out;
#pragma unroll
    for (int k = 0; k < width; ++k) {
      if (k >= count)
        continue;
      const Acc before = through.value;
      if (Op::scans)
        through.append(op_, elements[k]);
      op_.emit(out, in, slot(k), first + slot(k), row_, before, through.value);
    }
    store(out, first, count);
  }

  /// Appends the values of the first `members` to `running`. For a scan, returns all that comes before this
  /// one's.
  GF_INLINE Running<Op> advance(Running<Op> &running, Acc value, int members) {
    constexpr int lanes = Op::team == 0 ? warp_size : Op::team;
    const int lane = lane_index() % lanes;
    const int count = Op::team == 0 ? clamp_count(members - (op_.warp * warp_size), warp_size) : members;
    value = scan_runs(op_, value, Lanes<lanes>(), lane, 0, count);
    Running<Op> before = running;
    Acc total = value;
    if constexpr (Op::team == 0)
      total = join_warps(before, value, count, divide_up(members, warp_size));
    else if constexpr (lanes > 1)
      total = shuffle(value, lane_index() - lane + (count > 0 ? count - 1 : 0));
    if constexpr (Op::scans && lanes > 1)
      if (const Acc neighbour = shuffle_up(value, 1); lane > 0 && lane < count)
        before.append(op_, neighbour);
    if (members > 0)
      running.append(op_, total);
    return before;
  }

  /// Returns the fold of the first `warps`, and for a scan appends the earlier ones to `before`.
  GF_INLINE Acc join_warps(Running<Op> &before, const Acc &through, int count, int warps) {
    // A warp writes the other half next time, so one barrier keeps it from overtaking the readers.
    half_ = block_size() / warp_size - half_;
    Acc *totals = shared_at<Acc>(0) + half_;
    if (lane_index() == count - 1)
      totals[op_.warp] = through;
    sync_block();
    const Acc scanned = warp_scan(op_, totals[lane_index() < warps ? lane_index() : 0], warps);
    if (Op::scans && op_.warp > 0 && op_.warp < warps)
      before.append(op_, shuffle(scanned, op_.warp - 1));
    return shuffle(scanned, warps - 1);
  }

  Op &op_;
  i64 length_;
  int member_;
  int half_ = 0;
  i64 row_ = 0;
  /// The row's elements, or 0 beyond the last row.
  i64 held_ = 0;
};

template <class Op> GF_INLINE void by_rows(Op &op) {
  Team<Op> team(op);
  const int teams = block_size() / team.threads();
#pragma unroll 1
  for (i64 first = block_index() * teams; first < op.segments(); first += grid_size() * teams) {
    const i64 row = first + (thread_index() / team.threads());
    team.run(row, row < op.segments());
  }
}

} // namespace gridfold::device
