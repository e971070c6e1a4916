// Permute: each element updates the result at its destination, which an earlier kernel has filled.
//
// Where the hardware has the update, it is one atomic operation for each leaf. For a small result, a block
// first gathers its updates in a table in shared memory, and then merges that.
//
// Any other update takes a lock, chosen by its destination. Lanes with one destination make their updates
// under one hold of it. A warp only ever tries for locks, and releases those that it got before it tries
// again, so no holder waits for anything and nothing can hang.
//
// It needs in `Op`: locks, has_table, updated_count, destination, and `leaves`, which calls a visitor with
// each leaf of two accumulators, its array and its kind of update.
#pragma once

#include "map.cuh"

namespace gridfold::device {

template <Atomic Value> struct Update {
  static constexpr Atomic kind = Value;
};

template <Atomic Kind, class T> GF_INLINE T identity_of() {
  constexpr u64 sign = u64{1} << (bit_width<T> - 1);
  if constexpr (Kind == Atomic::Min)
    return from_bits<T>(is_signed<T> ? sign - 1 : ~u64{0});
  else if constexpr (Kind == Atomic::And)
    return from_bits<T>(~u64{0});
  else
    return from_bits<T>(is_float<T> || (Kind == Atomic::Max && is_signed<T>) ? sign : 0);
}

/// The whole warp calls this. A lane with nothing to update passes a negative offset.
template <class Op> GF_INLINE void update_locked(Op &op, i64 offset, const typename Op::Acc &value) {
  constexpr u32 longest_pause = 1 << 15;
  u32 *lock = reinterpret_cast<u32 *>(op.args.scratch) + (static_cast<u64>(offset) % layout::lock_count);
  const u32 peers = match_lanes(offset);
  const bool leads = offset >= 0 && static_cast<int>(op_ctz(peers)) == lane_index();
  u32 nanoseconds = 32;
#pragma unroll 1
  for (bool waits = leads; ballot(waits) != 0;) {
    const bool holds = waits && try_lock(lock);
    typename Op::Acc old = {};
    if (holds)
      op.leaves(old, old, [&]<class T>(T &leaf, T &, T *array, auto) {
        leaf = from_bits<T>(load_fresh(reinterpret_cast<const Raw<T> *>(array) + offset));
      });
#pragma unroll 1
    for (u32 rest = holds ? peers : 0; ballot(rest != 0) != 0; rest &= rest - 1)
      if (const auto next = shuffle(value, rest != 0 ? static_cast<int>(op_ctz(rest)) : 0); rest != 0)
        old = op.combine(next, old);
    if (holds) {
      op.leaves(old, old, [&](auto &leaf, auto &, auto *array, auto) { write(array, offset, leaf); });
      unlock(lock);
      waits = false;
    }
    if (ballot(holds) == 0) {
      pause(nanoseconds);
      nanoseconds = nanoseconds < longest_pause ? 2 * nanoseconds : nanoseconds;
    }
  }
}

template <class Op> GF_INLINE void update(Op &op, i64 offset, typename Op::Acc &value) {
  if constexpr (Op::locks) {
    update_locked(op, offset, value);
  } else if (offset >= 0) {
    op.leaves(value, Op::has_table ? shared_at<typename Op::Acc>(0)[offset] : value,
              [&]<class Kind>(auto &leaf, auto &in_table, auto *array, Kind) {
                if constexpr (Kind::kind == Atomic::Store)
                  write(array, offset, leaf);
                else
                  update_atomically<Kind::kind>(Op::has_table ? &in_table : array + offset, leaf);
              });
  }
}

/// Shares the table's entries among the block's threads, and visits each leaf of each.
template <class Op, class Visit> GF_INLINE void for_each_entry(Op &op, Visit visit) {
  auto *table = shared_at<typename Op::Acc>(0);
#pragma unroll 1
  for (int entry = thread_index(); entry < op.updated_count(); entry += block_size())
    op.leaves(table[entry], table[entry],
              [&](auto &leaf, auto &, auto *array, auto kind) { visit(leaf, array + entry, kind); });
}

template <class Op> GF_INLINE void permute(Op &op) {
  if constexpr (Op::has_table) {
    for_each_entry(op, []<class T, class Kind>(T &leaf, T *, Kind) { leaf = identity_of<Kind::kind, T>(); });
    sync_block();
  }
  for_each_chunk(op, [&]<class Chunk>(Chunk &rows) {
#pragma unroll
    for (int row = 0; row < Chunk::count; ++row) {
#pragma unroll
      for (int k = 0; k < Op::width; ++k) {
        const i64 offset = rows.holds(k) ? rows.destination(row, k) : -1;
        typename Op::Acc value = {};
        if (offset >= 0)
          value = rows.element(row, k);
        update(op, offset, value);
      }
    }
  });
  if constexpr (Op::has_table) {
    sync_block();
    for_each_entry(op, []<class T, class Kind>(T &leaf, T *result, Kind) {
      if (to_bits(leaf) != to_bits(identity_of<Kind::kind, T>()))
        update_atomically<Kind::kind>(result, leaf);
    });
  }
}

} // namespace gridfold::device
