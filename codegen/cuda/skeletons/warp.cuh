// Folds and scans across the lanes of a warp. The operator sees only real, adjacent operands, in order.
#pragma once

#include "accumulator.cuh"
#include "layout.h"

namespace gridfold::device {

using layout::warp_size;

GF_INLINE int lane_index() { return thread_index() & (warp_size - 1); }

template <class T> GF_INLINE int clamp_count(T count, int most) {
  return count < most ? (count < 0 ? 0 : static_cast<int>(count)) : most;
}

template <class T> GF_INLINE T divide_up(T a, T b) { return (a + b - 1) / b; }

/// 32 if there is none.
GF_INLINE int lowest_bit(u32 word) { return count_ones(~word & (word - 1)); }
/// Of a word that is not zero.
GF_INLINE int highest_bit(u32 word) { return warp_size - 1 - leading_zeros(word); }

template <class T> GF_INLINE T *shared_at(unsigned offset) {
  return reinterpret_cast<T *>(shared_memory() + offset);
}

template <class T, class Shuffle> GF_INLINE T shuffle_words(const T &value, Shuffle move) {
  auto words = recast<Words<word_count<T>>>(value);
#pragma unroll word_unroll < T>
  for (int i = 0; i < word_count<T>; ++i)
    words.word[i] = move(words.word[i]);
  return recast<T>(words);
}

template <class T> GF_INLINE T shuffle(const T &value, int lane) {
  return shuffle_words(value, [=](u32 word) { return shuffle_word(word, lane); });
}
template <class T> GF_INLINE T shuffle_up(const T &value, int distance) {
  return shuffle_words(value, [=](u32 word) { return shuffle_word_up(word, distance); });
}
template <class T> GF_INLINE T shuffle_down(const T &value, int distance) {
  return shuffle_words(value, [=](u32 word) { return shuffle_word_down(word, distance); });
}
template <class T> GF_INLINE T shuffle_xor(const T &value, int mask) {
  return shuffle_words(value, [=](u32 word) { return shuffle_word_xor(word, mask); });
}

/// From a member of this lane's team.
template <int Team, class T> GF_INLINE T shuffle_in(const T &value, int member) {
  if constexpr (Team == 1)
    return value;
  else
    return shuffle(value, Team == warp_size ? member : (lane_index() & -Team) + member);
}

/// A number of lanes that is known when compiling. Only loops over these are unrolled: the others run once
/// for a tile or less, and their copies would take a fifth of the time to compile.
template <int Count> struct Lanes {
  GF_INLINE constexpr operator int() const { return Count; }
};
using AllLanes = Lanes<warp_size>;

template <class Count, class Acc> constexpr int lanes_unroll = is_same<Count, int> ? 1 : step_unroll<Acc>;

/// The tree's total of the first `count` lanes' values, in lane 0. Every lane passes the same count.
template <class Op, class Acc, class Count> GF_INLINE Acc warp_fold(Op &op, Acc value, Count count) {
  const int lane = lane_index();
#pragma unroll(lanes_unroll<Count, Acc>)
  for (int distance = 1; distance < count; distance *= 2) {
    const Acc later = shuffle_down(value, distance);
    if ((lane & ((2 * distance) - 1)) == 0 && lane + distance < count)
      value = op.combine(value, later);
  }
  return value;
}

/// The inclusive scan of a team of at most `longest` lanes, for an operator that is exactly associative. This
/// thread is `lane`, and the lanes from `first` up to `end` have a value.
template <class Op, class Acc, class Count>
GF_INLINE Acc scan_lanes(Op &op, Acc value, Count longest, int lane, int first, int end) {
#pragma unroll(lanes_unroll<Count, Acc>)
  for (int distance = 1; distance < longest; distance *= 2) {
    const Acc earlier = shuffle_up(value, distance);
    if (lane - distance >= first && lane < end)
      value = op.combine(earlier, value);
  }
  return value;
}

} // namespace gridfold::device
