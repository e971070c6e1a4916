// The folds that a scan's kernel does of what it emits, so that a scan and the fold after it take one pass.
// Each warp folds its chunk, and the tiles meet in a posted tree of their own, whose root the last one takes.
//
// It needs in `Op`: Side, reduction_commutes, reduce, finish_reduction, and an `emit` that returns a Side.
#pragma once

#include "posted_tree.cuh"

namespace gridfold::device {

template <class Op, bool = Op::reduces> struct SideFold {
  static constexpr unsigned bytes = 0;
  GF_INLINE explicit SideFold(Op &) {}
};

template <class Op> class SideFold<Op, true> {
public:
  using Acc = typename Op::Side;
  static constexpr unsigned bytes = sizeof(Acc);

  /// In a partial chunk, the first row that holds anything.
  u32 next_row = 0;

  GF_INLINE explicit SideFold(Op &op) : with_{op} {}

  GF_INLINE void take(int k, const Acc &value) { pack_[k] = value; }

  /// If the operator takes any order, the lanes of a full chunk need meet only at its end.
  template <class Chunk> GF_INLINE void end_row(const Chunk &chunk, int row) {
    const Acc pack = fold_nodes<Op::width>(with_, chunk.held(), pack_, Chunk::position(row, 0), 1);
    if constexpr (Op::reduction_commutes && Chunk::is_full) {
      own_.append(with_, pack);
      if (row == Chunk::count - 1)
        total_ = warp_fold(with_, own_.value, AllLanes());
    } else {
      const int edge = Chunk::position(row, Op::width);
      rows_.push(with_, sweep_up(with_, chunk.held(), pack, AllLanes(), edge, Op::width), ++next_row,
                 warp_size - 1);
    }
  }

  /// In lane 0.
  GF_INLINE Acc warp_total() { return rows_.heights != 0 ? rows_.total(with_) : Acc(total_); }

  /// One warp of each tile calls this, with the total of each chunk in that lane.
  GF_INLINE void join_tiles(const Acc &total, const Board<Acc> &board, const Tile &tile) {
    PostedTree<Operator, Op::reduction_commutes> tree(with_, board, tile);
    const Acc node = tree.sweep_units(total, tile.held());
    tree.post(node);
    tree.close_groups();
    if (tile.number + 1 < tile.row_tiles)
      return;
    if (const Acc root = tree.root(node); lane_index() == 0)
      with_.op.finish_reduction(root, true);
  }

private:
  /// The reduction, as the tree wants an operator.
  struct Operator {
    using Acc = typename Op::Side;
    GF_INLINE Acc combine(const Acc &first, const Acc &second) { return op.reduce(first, second); }
    Op &op;
  };

  Operator with_;
  Acc pack_[Op::width] = {};
  Running<Operator> own_;
  Acc total_ = {};
  Stack<Acc> rows_;
};

} // namespace gridfold::device
