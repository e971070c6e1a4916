// Coordinates, and the loads that move in packs though they are not at the kernel's own position: those of a
// slice, of a reversal, or of a row that is broadcast or gathered.
//
// If `Op::coordinates` is not 0, `In::at` has that many for each slot, and `op.extent` gives their extents.
// `op.operands` calls a visitor with each operand in an `In`, its array, that array's size, and a function
// from an `In`, a slot and its position to the offset. That is negative if it is out of range.
#pragma once

#include "pack.cuh"

namespace gridfold::device {

/// Takes the index on an axis of that extent out of a row-major offset.
GF_INLINE i64 take_index(i64 &offset, i64 extent) {
  const auto outer = static_cast<i64>(static_cast<u64>(offset) / static_cast<u64>(op_max<i64>(extent, 1)));
  const i64 index = offset - (outer * extent);
  offset = outer;
  return index;
}

/// The coordinates on the first `Count` axes, at an offset among those.
template <int Count, class Op> GF_INLINE void split_offset(const Op &op, i64 offset, i64 *at) {
#pragma unroll
  for (int axis = Count - 1; axis > 0; --axis)
    at[axis] = take_index(offset, op.extent(axis));
  at[0] = offset;
}

/// The reverse of that.
template <int Count, class Op> GF_INLINE i64 offset_at(const Op &op, const i64 *at) {
  i64 offset = at[0];
#pragma unroll
  for (int axis = 1; axis < Count; ++axis)
    offset = (offset * op.extent(axis)) + at[axis];
  return offset;
}

/// Gives each slot the first one's coordinates, but one further along `Axis`. If it `Wraps`, that is the last
/// axis, and a pack may reach into the next row.
template <int Axis, bool Wraps, class Op>
GF_INLINE void spread_coordinates(const Op &op, typename Op::In &in) {
#pragma unroll
  for (int slot = 1; slot < Op::width; ++slot) {
    bool carries = true;
#pragma unroll
    for (int axis = Op::coordinates - 1; axis >= 0; --axis) {
      i64 &own = in.at[slot][axis];
      own = in.at[slot - 1][axis] + (carries && (Wraps || axis == Axis) ? 1 : 0);
      if (Wraps && axis > 0) {
        carries = own == op.extent(axis);
        own = carries ? 0 : own;
      }
    }
  }
}

/// An operand whose slots are neighbours in its array.
template <class T, int Width, bool Descends, bool IsGuarded> struct Run {
  static constexpr int lowest_slot = Descends ? Width - 1 : 0;
  static constexpr bool is_guarded = IsGuarded;

  Pack<T, Width> pack;

  GF_INLINE T get(int slot) const { return pack.get(Descends ? Width - 1 - slot : slot); }
  GF_INLINE void set(int slot, T value) { pack.set(Descends ? Width - 1 - slot : slot, value); }
};

/// Loads the runs of a thread's packs. `packs.count_of(row)` slots of each hold an element, and are in one
/// row of the space if `packs.is_straight(row)`. One test for all of them lets their loads fly together.
template <int Count, class Op, class Packs>
GF_INLINE void load_runs(Op &op, typename Op::In *in, const Packs &packs) {
  constexpr int width = Op::width;
  bool is_wide = true;
  const auto for_each_run = [&](auto visit) {
#pragma unroll
    for (int row = 0; row < Count; ++row)
      op.operands(in[row], [&](auto &run, auto *array, i64, auto offset_of) {
        visit(row, run, array, [&](int slot) { return offset_of(in[row], slot, packs.index_at(row, slot)); });
      });
  };
  for_each_run([&](int row, auto &run, auto *array, auto offset_of) {
    if (packs.count_of(row) > 0)
      is_wide &= packs.count_of(row) == width && packs.is_straight(row) &&
                 (!run.is_guarded || (offset_of(0) | offset_of(width - 1)) >= 0) &&
                 misalignment<width>(array + offset_of(run.lowest_slot)) == 0;
  });
  if (is_wide) {
    for_each_run([&](int row, auto &run, auto *array, auto offset_of) {
      if (packs.count_of(row) > 0)
        run.pack.template load<Reuse::Unknown>(array + offset_of(run.lowest_slot));
    });
    return;
  }
  for_each_run([&](int row, auto &run, auto *array, auto offset_of) {
#pragma unroll
    for (int slot = 0; slot < width; ++slot)
      if (slot < packs.count_of(row))
        run.set(slot, run.is_guarded ? read_guarded(array, offset_of(slot)) : read(array, offset_of(slot)));
  });
}

} // namespace gridfold::device
