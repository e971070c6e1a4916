// The tree, for skeletons in which a thread has several folds of its own, and lanes share none.
#pragma once

#include "chunk_fold.cuh"

namespace gridfold::device {

/// Says that each of a thread's folds is real. The operator must not see one that is not.
struct AllReal {
  GF_INLINE bool operator()(int) const { return true; }
};

/// The total of a step of `Count` elements, which `element_at` gives.
template <int Count, class Op, class Held, class ElementAt>
GF_INLINE typename Op::Acc fold_step(Op &op, Held held, ElementAt element_at) {
  typename Op::Acc leaves[Count];
#pragma unroll
  for (int i = 0; i < Count; ++i)
    leaves[i] = leaf_or_empty<Op>(held.holds(i), [&] { return element_at(i); });
  if constexpr (Op::only_sums)
    return fold_nodes<Count>(op, Whole(), leaves, 0, 1);
  else
    return fold_nodes<Count>(op, held, leaves, 0, 1);
}

/// Puts `earlier` before each of `totals`.
template <int Count, class Op, class Acc, class IsReal>
GF_INLINE void prepend_each(Op &op, const Acc *earlier, Acc *totals, IsReal is_real) {
#pragma unroll
  for (int i = 0; i < Count; ++i)
    if (is_real(i))
      totals[i] = op.combine(earlier[i], totals[i]);
}

template <int Count, class Acc> GF_INLINE void copy_each(const Acc *from, Acc *to) {
#pragma unroll
  for (int i = 0; i < Count; ++i)
    to[i] = from[i];
}

/// Indexing by `own` would push them out of registers.
template <int Quick, int Count, class Acc>
GF_INLINE void keep_quick(const Acc *totals, Acc (&quick)[Quick][Count], int own) {
#pragma unroll
  for (int height = 0; height < Quick; ++height)
    if (own == height)
      copy_each<Count>(totals, quick[height]);
}

/// Folds at least one step into `totals`, where `take_step` leaves each one's nodes. Earlier nodes carry like
/// the bits of a counter. The lowest `Quick` stay in registers, and the next `Slow` in local memory, which
/// only one step in 2^Quick touches.
template <int Count, int Quick, int Slow, class Op, class IsReal, class TakeStep>
GF_INLINE void fold_own_steps(Op &op, u32 steps, typename Op::Acc *totals, IsReal is_real,
                              TakeStep take_step) {
  using Acc = typename Op::Acc;
  constexpr bool is_exact = !Op::has_sums && !Op::rounds;
  constexpr bool has_slow = !is_exact && Slow > 0;
  Acc quick[Quick][Count] = {};
  Acc slow[has_slow ? Slow : 1][Count];
#pragma unroll 1
  for (u32 step = 0;; ++step) {
    take_step(step, totals);
    const bool is_last = step + 1 == steps;
    // The heights that it takes in: those that carry, or at the end all.
    const u32 taken = is_exact ? u32{step > 0} : (is_last ? step : step & ~(step + 1));
#pragma unroll
    for (int height = 0; height < (is_exact ? 1 : Quick); ++height)
      if (((taken >> height) & 1) != 0)
        prepend_each<Count>(op, quick[height], totals, is_real);
    if constexpr (has_slow) {
#pragma unroll 1
      for (u32 rest = taken >> Quick; rest != 0; rest &= rest - 1)
        prepend_each<Count>(op, slow[lowest_bit(rest)], totals, is_real);
    }
    if (is_last)
      return;
    const int own = is_exact ? 0 : lowest_bit(step + 1);
    keep_quick<Quick, Count>(totals, quick, own);
    if (has_slow && own >= Quick)
      copy_each<Count>(totals, slow[own - Quick]);
  }
}

/// A block's threads as a power of two of groups, which each have the next node of the same folds.
template <class Op, int Count> struct Groups {
  using Acc = typename Op::Acc;

  Acc *nodes;
  int count;
  int members;
  int group;
  int member;

  GF_INLINE Acc &node(int of_group, int fold) const {
    return nodes[(((of_group * Count) + fold) * members) + member];
  }

  /// Leaves each group the greatest node that ends with its own, there and in `own`. So the last has the
  /// total. The whole block calls this. Another group's nodes can be read after one more barrier.
  template <class IsReal> GF_INLINE void sweep_up(Op &op, Clipped held, Acc *own, IsReal is_real) const {
#pragma unroll 1
    for (int span = 1;; span *= 2) {
      const bool ends_one = group < count && ((group + 1) & (span - 1)) == 0;
#pragma unroll
      for (int fold = 0; fold < Count; ++fold) {
        if (!ends_one || !is_real(fold))
          continue;
        if (span > 1)
          own[fold] = join(op, held, group + 1 - (span / 2), node(group - (span / 2), fold), own[fold]);
        node(group, fold) = own[fold];
      }
      if (span == count)
        return;
      sync_block();
    }
  }
};

/// Gives one fold's total, with its seed, to the code that writes it.
template <class Op>
GF_INLINE void finish_own(Op &op, typename Op::Out &out, int slot, const typename Op::Acc &total, i64 row) {
  Running<Op> result = Running<Op>::from_seed(op);
  result.append(op, total);
  op.finish(out, slot, result.value, true, row, (row + 1) * op.row_length());
}

} // namespace gridfold::device
