// A fold down columns, in one launch. Each group of a block's threads folds a power of two of steps down a
// strip, with no barrier. A strip may have many blocks. Each then posts its totals, and in each run of as
// many as one block can fetch at once, the last to have started folds those. That repeats until one is left.
#pragma once

#include "columns.cuh"

namespace gridfold::device {

template <class Op> class ColumnFold {
public:
  using Acc = typename Op::Acc;

  GF_INLINE explicit ColumnFold(Op &op)
      : op_(op), strips_(op),
        height_(layout::share_height(strips_.steps,
                                     op_max<i64>(grid_size() / strips_.count, 1) * strips_.block.down)),
        shares_(((strips_.steps - 1) >> height_) + 1), blocks_(divide_up<i64>(shares_, strips_.block.down)) {}

  GF_INLINE void run() {
#pragma unroll 1
    for (i64 job = block_index(); job < strips_.count * blocks_; job += grid_size()) {
      i64 block = job;
      const i64 strip = take_index(block, strips_.count);
      fold_strip(strip, block);
      sync_block();
    }
  }

private:
  static constexpr int width = Op::width;
  /// Of the nodes that a thread keeps, as fold_own_steps has them.
  static constexpr int quick_heights = 2;
  static constexpr int slow_heights = 28;
  /// The posts that a thread waits for at once.
  static constexpr int posts_at_once = 4;

  /// The blocks of a strip at one level. Each level has its own lines of the board, and its own counters.
  struct Level {
    int first_line;
    int count;
    int own;
  };

  GF_INLINE int run_size() const { return strips_.block.down * posts_at_once; }
  GF_INLINE int run_start(const Level &level) const { return level.own & -run_size(); }
  GF_INLINE int run_members(const Level &level) const {
    return op_min(level.count - run_start(level), run_size());
  }
  GF_INLINE Level above(const Level &level) const {
    const int height = lowest_bit(static_cast<u32>(run_size()));
    return {level.first_line + level.count, ((level.count - 1) >> height) + 1, level.own >> height};
  }

  GF_INLINE u64 *counter_of(const Level &level, i64 strip) const {
    return op_.args.scratch + ((level.first_line + run_start(level)) * strips_.count) + strip;
  }
  /// Drawing early hides the wait for the answer.
  GF_INLINE u64 draw_for(const Level &level, i64 strip) const {
    return level.count > 1 && thread_index() == 0 ? draw(counter_of(level, strip)) : 0;
  }

  GF_INLINE void fold_strip(i64 strip, i64 block) {
    Level level{0, static_cast<int>(blocks_), static_cast<int>(block)};
    u64 drawn = draw_for(level, strip);
    const bool has_pack = strips_.has_pack_in(strip);
    const bool has_totals = has_pack && strips_.group == strips_.block.down - 1;
    const i64 first_share = block * strips_.block.down;
    int groups = clamp_count(shares_ - first_share, strips_.block.down);
    Acc totals[width] = {};
    if (has_pack && strips_.group < groups)
      fold_share(Columns<Op>(op_, strips_.pack_in(strip)), (first_share + strips_.group) << height_, totals);
#pragma unroll 1
    for (;; level = above(level)) {
      strips_.groups_at(strips_.shared().groups).sweep_up(op_, {0, groups}, totals, [&](int) {
        return has_pack;
      });
      if (level.count == 1)
        break;
      const Ticket ticket = share_ticket(drawn, counter_of(level, strip), run_members(level));
      const PostedPacks<Op> posted{
          {op_.args.scratch + (layout::column_lines(blocks_) * strips_.count), ticket},
          strips_.packs,
          strips_.pack_in(strip)};
      if (has_totals)
        posted.post(level.first_line + level.own, totals);
      if (static_cast<int>(ticket.number) != run_members(level) - 1)
        return;
      drawn = draw_for(above(level), strip);
      groups = divide_up(run_members(level), posts_at_once);
      if (const int first = strips_.group * posts_at_once; has_pack && strips_.group < groups)
        fold_posts(posted, level.first_line + run_start(level) + first,
                   op_min(run_members(level) - first, posts_at_once), totals);
      sync_block();
    }
    if (has_totals)
      write_results(Columns<Op>(op_, strips_.pack_in(strip)), totals);
  }

  static GF_INLINE Ticket share_ticket(u64 drawn, u64 *counter, int members) {
    auto *ticket = shared_at<Ticket>(0);
    if (thread_index() == 0)
      *ticket = ticket_of(drawn, counter, members);
    sync_block();
    return *ticket;
  }

  GF_INLINE void fold_share(const Columns<Op> &columns, i64 first, Acc *totals) {
    const auto steps = static_cast<u32>(op_min(strips_.steps - first, i64{1} << height_));
    fold_own_steps<width, quick_heights, slow_heights>(
        op_, steps, totals, AllReal(), [&](u32 number, Acc *nodes) {
          ColumnStep<Op> step(op_, columns, first + number);
          step.load();
#pragma unroll
          for (int slot = 0; slot < width; ++slot)
            nodes[slot] = fold_step<Op::rows>(op_, step.held(), [&](int row) {
              typename Op::Out unused;
              if (Op::emits)
                step.emit(unused, row, slot, {}, {});
              return step.element(row, slot);
            });
        });
  }

  GF_INLINE void fold_posts(const PostedPacks<Op> &posted, int line, int count, Acc *totals) {
    Acc found[posts_at_once][width];
    for (bool is_posted = false; !is_posted;) {
      is_posted = true;
#pragma unroll
      for (int i = 0; i < posts_at_once; ++i)
        is_posted &= posted.peek(line + op_min(i, count - 1), found[i]);
    }
#pragma unroll
    for (int slot = 0; slot < width; ++slot)
      totals[slot] =
          fold_step<posts_at_once>(op_, Extent<false, true>{0, count}, [&](int i) { return found[i][slot]; });
  }

  GF_INLINE void write_results(const Columns<Op> &columns, const Acc *totals) {
    typename Op::Out out;
#pragma unroll
    for (int slot = 0; slot < width; ++slot)
      finish_own(op_, out, slot, totals[slot], columns.row_of(op_, slot));
    op_.outputs(out,
                [&](auto &pack, auto *array) { store_part(pack, array + columns.row_of(op_, 0), width); });
  }

  Op &op_;
  Strips<Op> strips_;
  /// A group's share is 2 to this power of steps.
  int height_;
  i64 shares_;
  /// Those of a strip that take any.
  i64 blocks_;
};

template <class Op> GF_INLINE void column_fold(Op &op) { ColumnFold<Op>(op).run(); }

} // namespace gridfold::device
