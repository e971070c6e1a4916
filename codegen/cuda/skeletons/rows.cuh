// Folds and scans of many rows. A team takes a row from end to end: one thread, part of a warp, or a warp.
// Teams share nothing, so this needs no scratch.
//
// In each step a member loads `rows` packs, which lie a team apart. A step is a node of the row's tree. If a
// fold's operator takes any order, members meet only at the row's end.
//
// It needs in `Op`: team, step_heights (enough for a row's steps), segments and row_length.
#pragma once

#include "chunk_scan.cuh"

namespace gridfold::device {

template <class Op> using Step = Rows<Op, false, Op::rows, Op::team>;

/// In the team's first lane. The row is not empty.
template <class Op> GF_INLINE typename Op::Acc fold_row(Op &op) {
  constexpr int size = Step<Op>::size;
  const auto steps = static_cast<u32>(divide_up<u64>(length_of(op), size));
  if constexpr (Op::commutes) {
    Running<Op> own;
#pragma unroll 1
    for (u32 number = 0; number < steps; ++number) {
      Step<Op> step(op, i64{number} * size);
      step.template load_for_fold<Reuse::Unknown>();
      step.append_to(own);
    }
    const Extent<false, true> members{0, divide_up(clamp_count(length_of(op), size), Op::width)};
    return shuffle_in<Op::team>(sweep_up(op, members, own.value, Lanes<Op::team>(), Step<Op>::member() + 1),
                                Op::team - 1);
  } else {
    return fold_steps<Op::team, Op::step_heights>(op, 0, steps, [&](u32 number) {
      Step<Op> step(op, i64{number} * size);
      step.template load_for_fold<Reuse::Unknown>();
      return fold_loaded_chunk(op, step);
    });
  }
}

template <class Op> GF_INLINE void scan_row(Op &op) {
  constexpr int size = Step<Op>::size;
  ScanSteps<Op, Op::team, Op::step_heights> steps(op, {});
  SideFold<Op> none(op);
#pragma unroll 1
  for (i64 start = begin_position(op) & -i64{size}; start < end_position(op); start += size) {
    Step<Op> step(op, start);
    step.template load_all<Reuse::Unknown>();
    ChunkScan<Op, Step<Op>> scan(op, step);
    scan.prepend(steps.nodes());
    Carry<Op> carry{};
    if (!Op::only_sums || start + size < end_position(op))
      carry = steps.pass(scan.total(), static_cast<u32>(static_cast<u64>(start) / size) + 1);
    scan.emit(carry, none);
  }
}

/// Calls `visit` in each of this team's rows.
template <class Op, class Visit> GF_INLINE void for_each_row(Op &op, Visit visit) {
  constexpr int warp_teams = warp_size / Op::team;
  const int teams = block_size() / Op::team;
#pragma unroll 1
  for (i64 first = (block_index() * teams) + (op.warp * warp_teams); first < op.segments();
       first += grid_size() * teams) {
    // A team beyond the last row must keep step with its warp. It repeats that row, and writes the same.
    op.row = op_min(first + (lane_index() / Op::team), op.segments() - 1);
    visit();
  }
}

template <class Op> GF_INLINE void by_rows(Op &op) {
  for_each_row(op, [&] {
    const bool any = length_of(op) > 0;
    if (Op::scans && any) {
      if constexpr (Op::scans)
        scan_row(op);
      return;
    }
    typename Op::Acc total = {};
    if constexpr (!Op::scans)
      if (any)
        total = fold_row(op);
    if (Op::finishes && Step<Op>::member() == 0) {
      Running<Op> result = Running<Op>::from_seed(op);
      if (any)
        result.append(op, total);
      op.finish(result.value, any, op.row, origin_of(op) + length_of(op));
    }
  });
}

} // namespace gridfold::device
