// What comes before a tile, from the totals that other blocks post. One warp runs all of this.
//
// The association is fixed by the tile's number. Tiles form groups of 32, each folded as a tree, and the
// groups are folded strictly left to right from the seed. A posted group prefix is a point on that same
// left-to-right path, so starting from whichever is nearest saves work and changes no bit.
#pragma once

#include "board.cuh"

namespace gridfold::device {

template <class Op> class LookBack {
public:
  using Acc = typename Op::Acc;

  GF_INLINE LookBack(Op &op, const Board<Acc> &board, i64 tiles)
      : op_(op), board_(board), slots_(layout::scan_slots(tiles)) {}

  /// The seed and all tiles before `tile`, in lane 0.
  GF_INLINE Running<Op> before_tile(i64 tile) {
    const int earlier = static_cast<int>(tile % layout::group_tiles);
    const i64 watched = tile - earlier + lane_index();
    // Asking now lets this load fly beside the group's.
    Acc total = {};
    const bool ready = lane_index() >= earlier || board_.peek(watched, total);
    Running<Op> before = before_group(tile / layout::group_tiles);
    board_.await(watched, total, !ready);
    total = warp_fold(op_, total, earlier);
    if (earlier > 0 && lane_index() == 0)
      before.append(op_, total);
    return before;
  }

  /// Posts a group's total as soon as its tiles have theirs, and then its prefix.
  GF_INLINE void close_group(i64 group) {
    Acc total = {};
    board_.await((group * layout::group_tiles) + lane_index(), total, true);
    total = warp_fold(op_, total, layout::group_tiles);
    if (lane_index() == 0)
      board_.post(slots_.group_totals + group, total);
    Running<Op> prefix = before_group(group);
    if (lane_index() == 0) {
      prefix.append(op_, total);
      board_.post(slots_.group_prefixes + group, prefix.value);
    }
  }

private:
  /// The seed and all groups before `group`, in every lane.
  GF_INLINE Running<Op> before_group(i64 group) {
    const i64 watched = group - 1 - lane_index();
    Acc total = {};
    Acc prefix = {};
    u32 prefixes = 0;
    int totals_needed = 0;
    for (;;) {
      const bool has_prefix = watched >= 0 && board_.peek(slots_.group_prefixes + watched, prefix);
      const bool has_total = watched < 0 || board_.peek(slots_.group_totals + watched, total);
      prefixes = ballot(has_prefix);
      totals_needed = prefixes != 0 ? static_cast<int>(op_ctz(prefixes)) : clamp_count(group, warp_size);
      const bool has_start = prefixes != 0 || group <= warp_size;
      if (ballot(lane_index() < totals_needed && !has_total) == 0 && has_start)
        break;
    }
    Running<Op> before =
        prefixes != 0 ? Running<Op>{shuffle(prefix, totals_needed), true} : Running<Op>::from_seed(op_);
#pragma unroll 1
    for (int lane = totals_needed - 1; lane >= 0; --lane)
      before.append(op_, shuffle(total, lane));
    return before;
  }

  Op &op_;
  Board<Acc> board_;
  layout::ScanSlots slots_;
};

} // namespace gridfold::device
