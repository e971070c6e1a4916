// What comes before each chunk of a tile. The spare warp gathers the nodes before the tile, and between times
// takes the totals of its chunks and posts them. It then leaves in shared memory what each worker needs.
#pragma once

#include "posted_tree.cuh"
#include "prefixes.cuh"

namespace gridfold::device {

template <class Op> constexpr bool is_exact = !Op::has_sums && !Op::rounds;
template <class Op> using ScanTree = PostedTree<Op, is_exact<Op>>;

/// A tile's chunks, and where the spare warp leaves its findings.
template <class Op> struct Findings {
  using Acc = typename Op::Acc;

  Tile tile;
  /// The value before each chunk, and after the last.
  Acc *carries;
  /// For sums: the nodes before the tile by their heights, and then the node that ends with each chunk.
  Acc *nodes;

  /// The chunk of this tile with which the node of that height before `edge` ends. Negative if it is earlier.
  GF_INLINE int last_chunk(int edge, int height) const {
    return (edge >> height << height) - 1 - tile.first_chunk;
  }

  /// A count with nothing before it is zero.
  GF_INLINE Carry<Op> carry(int warp) const {
    return {{carries[warp], Op::counts || tile.first_chunk + warp > tile.chunks.begin}, carries[warp + 1]};
  }

  /// The nodes before a chunk, if the scan has sums.
  GF_INLINE Stack<Acc> nodes_before(int warp) const {
    if constexpr (!Op::has_sums)
      return {};
    const int chunk = tile.first_chunk + warp;
    const int last = last_chunk(chunk, lane_index());
    return {{nodes[last < 0 ? lane_index() : warp_size + last]}, heights_before(chunk, tile.chunks.begin)};
  }
};

/// For the spare warp.
template <class Op> class LookBack {
public:
  using Acc = typename Op::Acc;

  GF_INLINE LookBack(Op &op, const Findings<Op> &findings, const Board<Acc> &board)
      : op_(op), findings_(findings), tile_(findings.tile), tree_(op, board, findings.tile),
        // Nothing follows a forward scan's partial chunk, so it has no total.
        held_{op_max(tile_.held().begin, 0),
              clamp_count(static_cast<i64>(static_cast<u64>(end_position(op)) / chunk_size<Op>) -
                              tile_.first_chunk,
                          tile_.workers)} {}

  /// `await_totals` returns each chunk's, in what may be the very memory of the carries.
  template <class AwaitTotals> GF_INLINE void run(bool posts, AwaitTotals await_totals) {
    tree_.for_each_level_before(
        [&] { take_totals(await_totals(), posts); },
        [&](const Acc &nodes, int level, int count) { take_level(nodes, level, count); });
    const int lane = lane_index();
    Running<Op> before;
    if constexpr (is_exact<Op>) {
      if (stack_.heights != 0)
        before = {stack_.total(op_), true};
      if (held_.holds(lane - 1))
        before.append(op_, own_);
    } else {
      // Only a node of several units can start before the tile, and only a left nesting needs the last
      // chunk's.
      if (!Op::only_sums || tile_.workers != 1 << tree_.unit_height())
        complete_nodes();
      if constexpr (Op::has_sums)
        findings_.nodes[lane] = stack_.nodes[0];
      if (Op::has_sums && lane < tile_.workers)
        findings_.nodes[warp_size + lane] = own_;
      if constexpr (!Op::only_sums)
        before = nested_left();
    }
    if (!Op::only_sums && lane <= tile_.workers)
      findings_.carries[lane] = before.value;
  }

private:
  GF_INLINE void take_totals(const Acc *totals, bool posts) {
    const Acc total = totals[op_min(lane_index(), tile_.workers - 1)];
    sync_warp();
    if (posts || !is_exact<Op>)
      own_ = tree_.sweep_units(total, held_);
    if (posts) {
      tree_.post(own_);
      tree_.close_groups();
    }
    if constexpr (is_exact<Op>)
      own_ = shuffle_up(scan_lanes(op_, total, tile_.workers, lane_index(), held_.begin, held_.end), 1);
  }

  GF_INLINE void take_level(const Acc &nodes, int level, int count) {
    // An exact operator needs only the level's total.
    const int bit =
        lane_index() - (is_exact<Op> ? level : tree_.unit_height() + (level * tree_.level_height));
    const int end = is_exact<Op> ? warp_size : count & static_cast<int>(~0U << (bit & (warp_size - 1)));
    if (const Acc node = shuffle(nodes, end - 1); bit >= 0 && bit < (is_exact<Op> ? 1 : tree_.level_height))
      stack_.nodes[0] = node;
    if constexpr (is_exact<Op>)
      stack_.heights |= 1U << level;
  }

  /// Grows each lane's node beyond its unit, as far as any that ends with its chunk goes.
  GF_INLINE void complete_nodes() {
    const int lane = lane_index();
    const int edge = tile_.first_chunk + lane + 1;
#pragma unroll 1
    for (int height = tree_.unit_height();; ++height) {
      const int distance = 1 << height;
      const bool grows =
          held_.holds(lane) && height < lowest_bit(edge) && edge - distance > tile_.chunks.begin;
      if (ballot(grows) == 0)
        return;
      if (const Acc left = Op::choose(lane >= distance, shuffle(own_, lane - distance), stack_.at(height));
          grows)
        own_ = op_.combine(left, own_);
    }
  }

  /// The value before this lane's chunk.
  GF_INLINE Running<Op> nested_left() {
    const int edge = tile_.first_chunk + lane_index();
    u32 rest = lane_index() <= held_.end ? heights_before(edge, tile_.chunks.begin) : 0;
    Running<Op> before;
    // First come the nodes before the tile, of which each lane wants the greater ones.
    // Each is fetched while the one before it is combined.
    u32 earlier = heights_before(tile_.first_chunk, tile_.chunks.begin);
    int next_height = highest_bit(earlier | 1);
    Acc next = stack_.at(next_height);
#pragma unroll 1
    while (earlier != 0) {
      const u32 bit = 1U << next_height;
      const Acc node = next;
      earlier ^= bit;
      next_height = highest_bit(earlier | 1);
      next = stack_.at(next_height);
      if ((rest ^ bit) < bit) {
        before.append(op_, node);
        rest ^= bit;
      }
    }
#pragma unroll 1
    while (ballot(rest != 0) != 0) {
      const int height = highest_bit(rest | 1);
      if (const Acc node = shuffle(own_, findings_.last_chunk(edge, height)); rest != 0)
        before.append(op_, node);
      rest &= ~(1U << height);
    }
    return before;
  }

  Op &op_;
  Findings<Op> findings_;
  Tile tile_;
  ScanTree<Op> tree_;
  Clipped held_;
  /// The nodes before the tile; or under an exact operator, the total of each level.
  Stack<Acc> stack_;
  /// The node that ends with this lane's chunk; or under an exact operator, the tile's chunks before it.
  Acc own_ = {};
};

} // namespace gridfold::device
