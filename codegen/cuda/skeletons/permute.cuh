// Permute: each element updates the result at its destination, which an earlier kernel has filled.
//
// An update is one atomic operation for each leaf, unless that is seen to change
// nothing. For a small result, a block first gathers its updates in a table in shared memory, and then merges
// that. Those are all updates of integers: ir/passes/lower_permutes.cpp has made such of all others, or else
// has sorted them. A very small table has a copy for each lane, so that no two lanes meet in a bank. With
// unique indices, any update is a plain load and store.
//
// It needs in `Op`: has_table, copies, updated_count, destination, and `leaves`, which calls a visitor with
// each leaf of two accumulators, its array and its kind of update.
#pragma once

#include "chunk.cuh"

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
    return from_bits<T>(Kind == Atomic::Max && is_signed<T> ? sign : 0);
}

constexpr bool is_extreme(Atomic kind) { return kind == Atomic::Min || kind == Atomic::Max; }

/// An extreme only ever moves one way, so a value that does not beat an earlier one cannot beat the latest.
template <Atomic Kind, class T> GF_INLINE bool beats(T value, T earlier) {
  return Kind == Atomic::Min ? value < earlier : value > earlier;
}

template <Atomic Kind, class T> GF_INLINE T combined(T a, T b) {
  if constexpr (is_extreme(Kind))
    return beats<Kind>(a, b) ? a : b;
  else if constexpr (Kind == Atomic::Add)
    return op_add(a, b);
  else if constexpr (Kind == Atomic::And)
    return a & b;
  else
    return Kind == Atomic::Or ? a | b : a ^ b;
}

template <Atomic Kind, class T> GF_INLINE void update_result(T *leaf, T value) {
  if constexpr (Kind == Atomic::Store) {
    write(leaf, 0, value);
  } else if constexpr (is_extreme(Kind)) {
    if (beats<Kind>(value, load_stale(leaf)))
      update_atomically<Kind>(leaf, value);
  } else if constexpr (Kind != Atomic::Keep) {
    if (value != identity_of<Kind, T>())
      update_atomically<Kind>(leaf, value);
  }
}

template <class T, bool IsSplit> struct CellOf {
  using Type = T;
};
template <class T> struct CellOf<T, true> {
  using Type = u32;
};

/// One leaf of all the entries of a table. They lie side by side, which spreads them over the banks. With a
/// copy for each lane those do, and an entry's leaves lie together, at distances that the compiler knows.
template <class Op, Atomic Kind, class T> class Column {
public:
  GF_INLINE Column(int bytes_before, int entries)
      : side_by_side_(Op::copies > 1 ? Op::copies : entries),
        cells_(shared_at<Cell>(bytes_before * side_by_side_)) {}

  GF_INLINE void clear(int entry) const {
    *own(entry) = identity_of<Kind, Cell>();
    if constexpr (is_split)
      own(entry)[side_by_side_] = 0;
  }

  /// Of all its copies, for which a whole warp must ask.
  GF_INLINE T get(int entry) const {
    auto value = static_cast<T>(*own(entry));
    if constexpr (is_split)
      value = from_bits<T>(*own(entry) | (static_cast<u64>(own(entry)[side_by_side_]) << 32));
#pragma unroll 1
    for (int distance = 1; distance < Op::copies; distance *= 2)
      value = combined<Kind>(value, shuffle_xor(value, distance));
    return value;
  }

  /// Returns what is left for `add_high`.
  GF_INLINE u32 update(int entry, T value) const {
    if constexpr (is_split) {
      if (skips_zeros && value == 0)
        return 0;
      return static_cast<u32>((to_bits(value) + fetch_add_shared(own(entry), static_cast<u32>(value))) >> 32);
    } else if constexpr (is_extreme(Kind) && sizeof(T) == 8) {
      if (beats<Kind, T>(value, *static_cast<volatile T *>(own(entry))))
        update_atomically<Kind>(own(entry), value);
    } else {
      update_atomically<Kind>(own(entry), value);
    }
    return 0;
  }

  GF_INLINE void add_high(int entry, u32 amount) const {
    if constexpr (is_split)
      if (!skips_zeros || amount != 0)
        update_atomically<Kind>(own(entry) + side_by_side_, amount);
  }

private:
  /// Shared memory's 64-bit atomics are loops that compare and swap. So such a sum has a run of low halves
  /// and a run of high ones, and whoever wraps a low half round adds the carry.
  static constexpr bool is_split = Kind == Atomic::Add && sizeof(T) == 8;
  /// Where no lanes meet, the branch would cost more than the update.
  static constexpr bool skips_zeros = Op::copies == 1;
  using Cell = typename CellOf<T, is_split>::Type;

  GF_INLINE Cell *own(int entry) const {
    constexpr int pitch = Op::copies * sizeof(typename Op::Acc) / sizeof(Cell);
    return cells_ + (Op::copies > 1 ? (entry * pitch) + lane_index() : entry);
  }

  int side_by_side_;
  Cell *cells_;
};

/// Visits each leaf of a value that can change, with its column of the table and its array.
template <class Op, class Visit>
GF_INLINE void for_each_column(Op &op, typename Op::Acc &value, Visit visit) {
  const auto entries = static_cast<int>(op.updated_count());
  op.leaves(value, value, [&]<class T, class Kind>(T &leaf, T &, T *array, Kind kind) {
    const auto before = static_cast<int>(reinterpret_cast<char *>(&leaf) - reinterpret_cast<char *>(&value));
    if constexpr (Kind::kind != Atomic::Keep)
      visit(leaf, Column<Op, Kind::kind, T>(before, entries), array, kind);
  });
}

/// Shares the table's entries among the block's threads. An entry's copies go to one warp.
template <class Op, class Visit> GF_INLINE void for_each_entry(Op &op, Visit visit) {
  typename Op::Acc unused = {};
#pragma unroll 1
  for (int entry = thread_index() / Op::copies; entry < op.updated_count();
       entry += block_size() / Op::copies)
    for_each_column(op, unused, [&](auto, const auto &column, auto *array, auto kind) {
      visit(entry, column, array, kind);
    });
}

template <class Op> GF_INLINE typename Op::Acc load_element(Op &op, i64 offset) {
  typename Op::Acc old = {};
  op.leaves(old, old, [&]<class T>(T &leaf, T &, T *array, auto) {
    leaf = from_bits<T>(load_fresh(reinterpret_cast<const Raw<T> *>(array) + offset));
  });
  return old;
}

template <class Op> GF_INLINE void update(Op &op, i64 offset, typename Op::Acc value) {
  if constexpr (Op::has_table) {
    u32 any_left = 0;
    for_each_column(op, value, [&]<class T>(T &leaf, const auto &column, auto *, auto) {
      const u32 left = column.update(static_cast<int>(offset), leaf);
      leaf = static_cast<T>(left);
      any_left |= left;
    });
    if (any_left != 0)
      for_each_column(op, value, [&](auto leaf, const auto &column, auto *, auto) {
        column.add_high(static_cast<int>(offset), static_cast<u32>(leaf));
      });
  } else {
    if constexpr (requires { op.combine(value, value); })
      value = op.combine(value, load_element(op, offset));
    op.leaves(value, value, [&]<class Kind>(auto &leaf, auto &, auto *array, Kind) {
      update_result<Kind::kind>(array + offset, leaf);
    });
  }
}

/// Calls `visit` on each of this warp's chunks or partial rows, once it is loaded. It starts from the end, so
/// that a search for the last position finds few that beat what it has.
template <class Op, class Visit> GF_INLINE void for_each_chunk_from_last(Op &op, Visit visit) {
  const auto load_and_visit = [&](auto &rows) {
    rows.template load_all<Reuse::Unknown>();
    visit(rows);
  };
  const int warps = block_size() / warp_size;
  const i64 stride = grid_size() * warps * chunk_size<Op>;
  const i64 chunks = divide_up<i64>(op.size(), chunk_size<Op>);
  i64 start = (chunks - 1 - (block_index() * warps + op.warp)) * chunk_size<Op>;
  if (start >= 0 && !is_full(op, start)) {
    for_each_partial_row(op, start, [&](PartialRow<Op> &row, int) { load_and_visit(row); });
    start -= stride;
  }
#pragma unroll 1
  for (; start >= 0; start -= stride) {
    FullChunk<Op> chunk(op, start);
    load_and_visit(chunk);
  }
}

template <class Op> GF_INLINE void permute(Op &op) {
  if constexpr (Op::has_table) {
    for_each_entry(op, [](int entry, const auto &column, auto *, auto) { column.clear(entry); });
    sync_block();
  }
  for_each_chunk_from_last(op, [&]<class Chunk>(Chunk &rows) {
#pragma unroll
    for (int row = 0; row < Chunk::count; ++row) {
#pragma unroll
      for (int k = 0; k < Op::width; ++k) {
        const i64 offset = rows.holds(row, k) ? rows.destination(row, k) : -1;
        if (offset >= 0)
          update(op, offset, rows.element(row, k));
      }
    }
  });
  if constexpr (Op::has_table) {
    sync_block();
    for_each_entry(op, []<class Kind>(int entry, const auto &column, auto *array, Kind) {
      if (const auto value = column.get(entry); lane_index() % Op::copies == 0)
        update_result<Kind::kind>(array + entry, value);
    });
  }
}

} // namespace gridfold::device
