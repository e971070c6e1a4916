// The folds that a scan's kernel does of what it emits, so that a scan and the fold after it take one pass.
//
// Each warp folds its chunk, and each block its warps. The tiles then meet in a tree: the last of each group
// of 32 waits for the others' values, and goes up a level with their fold. So a block waits only for lower
// tickets, and the association is fixed.
//
// It needs in `Op`: Sum, reduction_commutes, reduce, finish_reduction, and an `emit` that returns a Sum.
#pragma once

#include "board.cuh"

namespace gridfold::device {

template <class Op, bool = Op::reduces> struct SideFold {
  static constexpr unsigned bytes = 0;
  GF_INLINE explicit SideFold(Op &) {}
};

template <class Op> class SideFold<Op, true> {
public:
  using Acc = typename Op::Sum;
  static constexpr unsigned bytes = sizeof(Acc);

  GF_INLINE explicit SideFold(Op &op) : with_{op} {}

  GF_INLINE void append(const Acc &value) { own_.append(with_, value); }

  /// After each row, of which the first `lanes` hold anything. If the operator commutes, the lanes of a full
  /// chunk need meet only at its end.
  template <class Count> GF_INLINE void end_row(Count lanes) {
    if constexpr (!Op::reduction_commutes || !is_same<Count, AllLanes>)
      meet(lanes);
  }

  /// In lane 0.
  GF_INLINE Acc warp_total() {
    if (Op::reduction_commutes && ballot(own_.any) != 0)
      meet(warp_size);
    return total_.value;
  }

  /// One warp of each tile calls this, with the totals of that many warps in its lanes.
  GF_INLINE void join_tiles(Acc value, int warps, const Board<Acc> &board, i64 tile, i64 tiles) {
    value = warp_fold(with_, value, warps);
#pragma unroll 1
    for (i64 level = 0; tiles > 1;
         level += tiles, tiles = divide_up<i64>(tiles, layout::group_tiles), tile /= layout::group_tiles) {
      const int earlier = static_cast<int>(tile % layout::group_tiles);
      if (earlier + 1 < layout::group_tiles && tile + 1 < tiles) {
        if (lane_index() == 0)
          board.post(level + tile, value);
        return;
      }
      value = shuffle(value, 0);
      board.await(level + tile - earlier + lane_index(), value, lane_index() < earlier);
      value = warp_fold(with_, value, earlier + 1);
    }
    if (lane_index() == 0)
      with_.op.finish_reduction(value, true);
  }

private:
  /// The reduction, as `Running` and `warp_fold` want an operator.
  struct Operator {
    using Acc = typename Op::Sum;
    GF_INLINE Acc combine(const Acc &first, const Acc &second) { return op.reduce(first, second); }
    Op &op;
  };

  template <class Count> GF_INLINE void meet(Count lanes) {
    const Acc row = warp_fold(with_, own_.value, lanes);
    if (lane_index() == 0)
      total_.append(with_, row);
    own_ = {};
  }

  Operator with_;
  Running<Operator> own_;
  Running<Operator> total_;
};

} // namespace gridfold::device
