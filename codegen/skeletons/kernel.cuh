// What generated code builds on. It derives `Op` from `OpBase`, and a skeleton then finds these in it:
//
//   rows, width          items per thread, as packs and elements per pack
//   seeded, commutes, reversed, finishes, and the constants below
//   Acc, In, Out         the accumulator, and one pack of each stream that is read or written
//   element_streams, each_streams, outputs    call a visitor with each pack and its array
//   inputs_aligned, outputs_aligned
//   element, combine, seed, choose, emit, finish
//
// A skeleton's own header lists what more it needs.
#pragma once

#include "cast.cuh"
#include "warp.cuh"

namespace gridfold::device {

template <class Args, bool HasLoops> struct OpBase {
  /// Whether `size` may be less than the count that the grid was planned for.
  static constexpr bool resized = false;
  /// Whether a fold writes at each element too, and whether a scan folds on the side.
  static constexpr bool emits = false;
  static constexpr bool reduces = false;
  /// Whether every field of a scan's running value only counts elements, as a filter's does.
  static constexpr bool counts = false;
  /// What a scan does with the tile that is ahead: total it, or else prefetch it.
  static constexpr bool totals_ahead = false;
  static constexpr bool segmented = false;
  static constexpr bool has_loops = HasLoops;

  const Args &args;
  /// This thread's warp in its block. Coming from a shuffle shows the compiler that branches on it keep a
  /// warp together, so it emits no second copy of each shuffle for a diverged one.
  const int warp = static_cast<int>(shuffle_word(static_cast<u32>(thread_index()) / warp_size, 0));
  u32 fault = 0;

  GF_INLINE i64 size() const { return args.n; }

  /// A thread that faults carries on with a substitute value, so nothing waits for it in vain.
  GF_INLINE void note(u32 code) {
    if (HasLoops && code > fault)
      store_max(args.fault, code);
    fault = code > fault ? code : fault;
  }

  /// A loop that was given a substitute might never end. So now and then it looks whether the run has
  /// faulted.
  GF_INLINE bool gives_up(u32 round) const {
    return round % 4096 == 0 && args.fault && load_fresh(args.fault) != 0;
  }

  GF_INLINE void report() const {
    if (fault != 0)
      store_max(args.fault, fault);
  }
};

/// The low bits of an array's address that keep its packs from moving in one access.
template <int Width, class T> GF_INLINE u64 misalignment(const T *array) {
  return Width == 1 ? 0 : reinterpret_cast<u64>(array) % Pack<T, Width>::bytes;
}

} // namespace gridfold::device
