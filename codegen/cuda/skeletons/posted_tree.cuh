// The top of the tree, which the tiles of a scan build together on a board.
//
// A tile may have any number of chunks, so it need not be a node. It posts its units: the runs of the largest
// power of two of chunks that divides their number. Under an exact operator any tile is one unit.
//
// Units form groups of 32, one for each lane, and so do groups, level upon level. The tile in which a group
// ends posts its total on the next level. So a tile waits only for totals, never for another's prefix, and
// only for lower tickets.
#pragma once

#include "board.cuh"
#include "chunk.cuh"

namespace gridfold::device {

/// One of a row's tiles, in the order of travel.
struct Tile {
  int number;
  int row_tiles;
  int workers;
  int first_chunk;
  /// The row's chunks that hold anything.
  Clipped chunks;

  /// Those of them that are in this tile, by their workers.
  GF_INLINE Clipped held() const {
    return {chunks.begin - first_chunk, op_min(chunks.end - first_chunk, workers)};
  }
};

template <class Op> GF_INLINE Tile tile_of(const Op &op, int number, int row_tiles, int workers) {
  const int first = Op::reversed ? static_cast<int>(layout::max_chunks) - (row_tiles * workers) : 0;
  return {number,
          row_tiles,
          workers,
          first + (number * workers),
          {static_cast<int>(static_cast<u64>(begin_position(op)) / chunk_size<Op>),
           static_cast<int>(divide_up<u64>(end_position(op), chunk_size<Op>))}};
}

/// A tile's view of it. A whole warp calls each of these.
template <class Op, bool Exact> class PostedTree {
public:
  using Acc = typename Op::Acc;
  static constexpr int level_height = 5;

  GF_INLINE PostedTree(Op &op, const Board<Acc> &board, const Tile &tile)
      : op_(op), board_(board), held_(tile.held()),
        unit_height_(Exact ? highest_bit((2 * tile.workers) - 1) : lowest_bit(tile.workers)),
        units_(Exact ? 1 : tile.workers >> unit_height_),
        bottom_(Exact
                    ? Level{0, {0, tile.row_tiles}, tile.number}
                    : Level{0,
                            {tile.chunks.begin >> unit_height_, ((tile.chunks.end - 1) >> unit_height_) + 1},
                            tile.first_chunk >> unit_height_}) {}

  GF_INLINE int unit_height() const { return unit_height_; }

  /// From each chunk's total in that lane, the greatest node within its unit that ends with the chunk.
  GF_INLINE Acc sweep_units(const Acc &total, Clipped held) {
    return sweep_up(op_, held, total, 1 << unit_height_, lane_index() + 1);
  }

  /// Takes what `sweep_units` gives.
  GF_INLINE void post(const Acc &node) const {
    const int unit = lane_index() >> unit_height_;
    if (lowest_bit(lane_index() + 1) >= unit_height_ && unit < units_ &&
        bottom_.numbers.holds(bottom_.at + unit))
      board_.post(bottom_.slot(bottom_.at + unit), node);
  }

  /// Posts the groups that end in the tile, but for the very last.
  GF_INLINE void close_groups() {
    Level level = bottom_;
    level.at |= warp_size - 1;
    if (level.at < bottom_.at + units_ && level.numbers.holds(level.at) && level.at + 1 < level.numbers.end)
      climb(level, {});
  }

  /// For the last tile, from what `sweep_units` gives.
  GF_INLINE Acc root(const Acc &node) {
    Level level = bottom_;
    level.at = level.numbers.end - 1;
    return climb(level, {shuffle(node, (held_.end - 1) | ((1 << unit_height_) - 1)), true});
  }

  /// Calls `visit(nodes, level, count)` on each level that has `count` > 0 lanes of a group before the tile,
  /// as they come. `nodes` is what `sweep_up` makes of those. It calls `meanwhile` once, before it waits for
  /// any.
  template <class Meanwhile, class Visit>
  GF_INLINE void for_each_level_before(Meanwhile meanwhile, Visit visit) {
    Batch batch{bottom_};
#pragma unroll 1
    for (bool is_first = true; is_first || batch.pending != 0 || batch.next.at > batch.next.numbers.begin;
         is_first = false) {
      if (batch.pending == 0)
        batch.advance();
      poll(batch, visit);
      if (is_first)
        meanwhile();
    }
  }

private:
  /// The units or groups of one level, and the one of them that is meant.
  struct Level {
    int first_slot;
    Clipped numbers;
    int at;

    GF_INLINE int group() const { return at & -warp_size; }
    GF_INLINE int slot(int number) const { return first_slot + (number - numbers.begin); }
    GF_INLINE int own_slot() const { return slot(group() + lane_index()); }
    /// The lanes of the group that come before a number.
    GF_INLINE Clipped before(int number) const { return {numbers.begin - group(), number - group()}; }
    GF_INLINE Level up() const {
      return {first_slot + (numbers.end - numbers.begin),
              {numbers.begin >> level_height, ((numbers.end - 1) >> level_height) + 1},
              at >> level_height};
    }
  };

  /// The levels that are asked for at once, so that their loads fly together.
  struct Batch {
    /// Each word that is in flight takes two registers.
    static constexpr int size = word_count<Acc> <= 2 ? 4 : (word_count<Acc> <= 4 ? 2 : 1);

    Level next;
    int lowest = -size;
    /// Negative if this lane wants nothing of that level.
    int slots[size] = {};
    /// A bit for each that has not been visited yet.
    u32 pending = 0;

    GF_INLINE void advance() {
      lowest += size;
#pragma unroll
      for (int i = 0; i < size; ++i, next = next.up()) {
        const bool is_wanted = next.before(next.at).holds(lane_index());
        slots[i] = is_wanted ? next.own_slot() : -1;
        pending |= ballot(is_wanted) != 0 ? 1U << i : 0;
      }
    }
  };

  /// Looks once, and visits the levels that are all there.
  template <class Visit> GF_INLINE void poll(Batch &batch, Visit visit) {
    Acc values[Batch::size];
    bool lacks[Batch::size];
#pragma unroll
    for (int i = 0; i < Batch::size; ++i)
      lacks[i] = !board_.peek(op_max(batch.slots[i], 0), values[i]) && batch.slots[i] >= 0;
    u32 ready = batch.pending;
#pragma unroll
    for (int i = 0; i < Batch::size; ++i)
      ready &= ballot(lacks[i]) != 0 ? ~(1U << i) : ~0U;
    batch.pending ^= ready;
#pragma unroll 1
    for (; ready != 0; ready &= ready - 1) {
      const int which = lowest_bit(ready);
      Acc value = values[0];
#pragma unroll
      for (int i = 1; i < Batch::size; ++i)
        value = Op::choose(which == i, values[i], value);
      const int shift = (batch.lowest + which) * level_height;
      const Level level{0, {bottom_.numbers.begin >> shift}, bottom_.at >> shift};
      const Clipped held = level.before(level.at);
      visit(sweep_up(op_, held, value, AllLanes(), lane_index() + 1), batch.lowest + which, held.end);
    }
  }

  /// Posts each group that ends with this level's `at`, whose total is `last` if it is known.
  GF_INLINE Acc climb(Level level, Running<Op> last) {
#pragma unroll 1
    while (level.numbers.end - level.numbers.begin > 1 &&
           (level.at + 1 == level.group() + warp_size || level.at + 1 == level.numbers.end)) {
      const Clipped held = level.before(level.at + 1);
      board_.await(level.own_slot(), last.value,
                   level.before(level.at + (last.any ? 0 : 1)).holds(lane_index()));
      last = {shuffle(sweep_up(op_, held, last.value, AllLanes(), lane_index() + 1), warp_size - 1), true};
      level = level.up();
      if (lane_index() == 0)
        board_.post(level.slot(level.at), last.value);
    }
    return last.value;
  }

  Op &op_;
  Board<Acc> board_;
  Clipped held_;
  int unit_height_;
  int units_;
  /// At the tile's first unit.
  Level bottom_;
};

} // namespace gridfold::device
