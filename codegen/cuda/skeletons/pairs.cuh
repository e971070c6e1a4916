// A fold whose operands each ignore one of the result's axes, as in a matrix product or an n-body sum. A tile
// has the result's last two axes as x and y, and goes down the folded axis, z, a stage at a time. While one
// stage's boxes are read, the next one's arrive.
//
// A thread has several rows of a pack of results, so each value that it reads serves many pairs. It takes a
// step of z at once, as a node of the tree. If the result is a vector there is no y, and too few results to
// fill a device. Each warp then has a share of z, and boxes of its own.
//
// It needs in `Op`: what boxes.cuh does; team, the lanes along x; whole_steps, whether the last step is full;
// and quick_heights and slow_heights, as fold_own_steps has them.
#pragma once

#include "boxes.cuh"
#include "own_tree.cuh"

namespace gridfold::device {

/// An operand that does not change along z, so that a thread reads it once.
template <class T, int Width> struct Fixed {
  static constexpr bool is_staged = false;

  T values[Width];

  GF_INLINE T get(int slot) const { return values[slot]; }
};

template <class Op> class PairsTile {
public:
  using Acc = typename Op::Acc;

  GF_INLINE PairsTile(Op &op, const Place<Op> &origin)
      : op_(op), origin_(origin), own_(own_spot(op)), stage_bytes_(boxes_bytes(op, warps())),
        columns_(clamp_count(extent_on<0>(op) - origin.template on<0>() - own_.on[0], width)),
        rows_(clamp_count(extent_on<1>(op) - origin.template on<1>() - own_.on[1], Op::rows)) {}

  GF_INLINE void run() {
    const auto steps = static_cast<u32>(divide_up<u64>(op_.row_length(), step_size));
    Acc totals[count] = {};
    if constexpr (has_y) {
      fold(shared_memory(), 0, steps, totals);
    } else {
      const int groups = 1 << highest_bit(static_cast<u32>(warps()));
      const int height = layout::share_height(steps, groups);
      const int shares = static_cast<int>((steps - 1) >> height) + 1;
      if (const u32 first = static_cast<u32>(op_.warp) << height; op_.warp < shares)
        fold(shared_memory() + (op_.warp * 2 * stage_bytes_), first, op_min(steps - first, 1U << height),
             totals);
      const Groups<Op, count> block{shared_at<Acc>(warps() * 2 * stage_bytes_), groups, warp_size, op_.warp,
                                    lane_index()};
      block.sweep_up(op_, {0, shares}, totals, [&](int nth) { return is_real(nth); });
      if (op_.warp != groups - 1)
        return;
    }
    write_results(totals);
  }

  static GF_INLINE int warps() { return block_size() / warp_size; }

private:
  static constexpr int width = Op::width;
  static constexpr int count = Op::rows * width;
  static constexpr bool has_y = Op::tile.axis[1] != layout::no_axis;
  static constexpr int step_size = Op::tile.thread[2];
  static constexpr u32 stage_steps = Op::tile.warp[2] / step_size;
  static constexpr int last_part = step_size < least_part ? step_size : least_part;
  static constexpr int folded = Op::coordinates - 1;

  GF_INLINE bool is_real(int nth) const {
    return Op::harmless || (nth / width < rows_ && nth % width < columns_);
  }

  GF_INLINE Place<Op> place_at(u32 step) const {
    Place<Op> place = origin_;
    place.at[0][folded] = i64{step} * step_size;
    return place;
  }

  GF_INLINE void fold(unsigned char *shared, u32 first, u32 steps, Acc *totals) {
    stage_boxes(op_, shared, warps(), place_at(first));
    load_fixed();
    const auto take_step = [&](u32 step, Acc *nodes) {
      const u32 stage = step / stage_steps;
      if (step % stage_steps == 0) {
        await_copies();
        has_y ? sync_block() : sync_warp();
        if (step + stage_steps < steps)
          stage_boxes(op_, shared + ((~stage & 1) * stage_bytes_), warps(),
                      place_at(first + step + stage_steps));
      }
      const Spot own{{own_.on[0], own_.on[1], static_cast<int>(step % stage_steps) * step_size}};
      const unsigned char *boxes = shared + ((stage & 1) * stage_bytes_);
      const Place<Op> place = place_at(first + step);
      if (const i64 left = op_.row_length() - place.at[0][folded]; Op::whole_steps || left >= step_size)
        fold_pairs<step_size>(boxes, own, place, Whole(),
                              [&](int nth, const Acc &node) { nodes[nth] = node; });
      else if constexpr (!Op::whole_steps)
        fold_tail<last_part>(boxes, own, place, static_cast<int>(left), nodes);
    };
    fold_own_steps<count, Op::quick_heights, Op::slow_heights>(
        op_, steps, totals, [&](int nth) { return is_real(nth); }, take_step);
  }

  /// Beyond the last result it repeats that one's coordinates, so that a load that is not staged is in range.
  GF_INLINE Place<Op> result_at(Place<Op> place, int row, int slot) const {
    place = place.moved({{own_.on[0] + slot, own_.on[1] + row, 0}});
    place.at[0][folded - 1] = op_min(place.at[0][folded - 1], op_.extent(folded - 1) - 1);
    if constexpr (has_y)
      place.at[0][folded - 2] = op_min(place.at[0][folded - 2], op_.extent(folded - 2) - 1);
    return place;
  }

  GF_INLINE void load_fixed() {
#pragma unroll
    for (int nth = 0; nth < count; ++nth)
      op_.operands(in_[nth / width], [&]<class Operand>(Operand &operand, auto *array, i64, auto offset_of) {
        if constexpr (!Operand::is_staged) {
          const Place<Op> place = result_at(origin_, nth / width, nth % width);
          operand.values[nth % width] = read_guarded(array, offset_of(place, 0, place.position(op_)));
        }
      });
  }

  /// Gives `take` each result's node of `Size` elements.
  template <int Size, class Held, class Take>
  GF_INLINE void fold_pairs(const unsigned char *boxes, const Spot &own, const Place<Op> &start, Held held,
                            Take take) {
#pragma unroll
    for (int nth = 0; nth < count; ++nth) {
      const int row = nth / width;
      const int slot = nth % width;
      if (!is_real(nth))
        continue;
      take(nth, fold_step<Size>(op_, held, [&](int z) {
             const Place<Op> place = result_at(start, row, slot).moved({{0, 0, z}});
             typename Op::In in = in_[row];
             copy_each<Op::coordinates>(place.at[0], in.at[slot]);
             point_at_boxes(op_, in, boxes, warps(), own, {{0, row, z}});
             return op_.element(in, slot, place.position(op_), offset_at<folded>(op_, place.at[0]));
           }));
    }
  }

  /// A step of `left` elements is a node for each bit of that number. This takes them from the last one back,
  /// so that only the few elements below `last_part` need a test.
  template <int Size>
  GF_INLINE void fold_tail(const unsigned char *boxes, const Spot &own, const Place<Op> &start, int left,
                           Acc *nodes) {
    const auto fold_from = [&](int first, auto held, auto take) {
      fold_pairs<Size>(boxes, {{own.on[0], own.on[1], own.on[2] + first}}, start.moved({{0, 0, first}}), held,
                       take);
    };
    const int later = left & (Size - 1);
    if (Size == last_part && later > 0)
      fold_from(left - later, Extent<false, true>{0, later},
                [&](int nth, const Acc &node) { nodes[nth] = node; });
    if constexpr (Size < step_size) {
      if ((left & Size) != 0)
        fold_from(left - later - Size, Whole(), [&](int nth, const Acc &node) {
          if (later > 0)
            nodes[nth] = op_.combine(node, nodes[nth]);
          else
            nodes[nth] = node;
        });
      fold_tail<2 * Size>(boxes, own, start, left, nodes);
    }
  }

  GF_INLINE void write_results(const Acc *totals) {
#pragma unroll
    for (int row = 0; row < Op::rows; ++row) {
      if (row >= rows_)
        continue;
      const i64 first = offset_at<folded>(op_, origin_.moved({{own_.on[0], own_.on[1] + row, 0}}).at[0]);
      typename Op::Out out;
#pragma unroll
      for (int slot = 0; slot < width; ++slot)
        if (slot < columns_)
          finish_own(op_, out, slot, totals[(row * width) + slot], first + slot);
      op_.outputs(out, [&](auto &pack, auto *array) { store_part(pack, array + first, columns_); });
    }
  }

  Op &op_;
  Place<Op> origin_;
  Spot own_;
  int stage_bytes_;
  /// For each row of results, with its `Fixed` operands.
  typename Op::In in_[Op::rows];
  /// Those of this thread's results that there are.
  int columns_;
  int rows_;
};

template <class Op> GF_INLINE void by_pairs(Op &op) {
  for_each_tile<Op::coordinates - 1>(op, PairsTile<Op>::warps(),
                                     [&](const Place<Op> &origin) { PairsTile<Op>(op, origin).run(); });
}

} // namespace gridfold::device
