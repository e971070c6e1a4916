// Folds and scans across the lanes of a warp. The operator sees only real, adjacent operands, in order.
#pragma once

#include "layout.h"
#include "pack.cuh"

namespace gridfold::device {

using layout::warp_size;

GF_INLINE int lane_index() { return thread_index() & (warp_size - 1); }
GF_INLINE int warp_index() { return static_cast<int>(static_cast<u32>(thread_index()) / warp_size); }

template <class T> GF_INLINE int clamp_count(T count, int most) {
  return count < most ? (count < 0 ? 0 : static_cast<int>(count)) : most;
}

template <class T> GF_INLINE T divide_up(T a, T b) { return (a + b - 1) / b; }

template <class T> GF_INLINE T *shared_at(unsigned offset) { return reinterpret_cast<T *>(shared_memory() + offset); }

template <class T> constexpr int word_count = sizeof(T) / 4;

/// A value too wide for registers is moved by loops, which keeps its kernel quick to compile.
template <class T> constexpr int word_unroll = word_count<T> <= 32 ? word_count<T> : 1;
template <class T> constexpr int step_unroll = word_count<T> <= 32 ? 5 : 1;

template <class T, class Shuffle> GF_INLINE T shuffle_words(const T &value, Shuffle move) {
  auto words = bit_cast<Words<word_count<T>>>(value);
#pragma unroll word_unroll<T>
  for (int i = 0; i < word_count<T>; ++i)
    words.word[i] = move(words.word[i]);
  return bit_cast<T>(words);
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

/// The fold of zero or more values. It stands in for the identity that an operator need not have.
template <class Op> struct Running {
  using Acc = typename Op::Acc;

  Acc value = {};
  bool any = false;

  static GF_INLINE Running from_seed(Op &op) {
    if constexpr (Op::seeded)
      return {op.seed(), true};
    else
      return {};
  }

  GF_INLINE void append(Op &op, const Acc &next) {
    if (any)
      value = op.combine(value, next);
    else
      value = next;
    any = true;
  }
};

/// The fold of the first `count` lanes' values, in lane 0. Every lane passes the same count.
template <class Op, class Acc> GF_INLINE Acc warp_fold(Op &op, Acc value, int count) {
  const int lane = lane_index();
#pragma unroll step_unroll<Acc>
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const Acc later = shuffle_down(value, distance);
    if (lane % (2 * distance) == 0 && lane + distance < count)
      value = op.combine(value, later);
  }
  return value;
}

/// The inclusive scan of the first `count` lanes' values.
template <class Op, class Acc> GF_INLINE Acc warp_scan(Op &op, Acc value, int count) {
  const int lane = lane_index();
#pragma unroll step_unroll<Acc>
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const Acc earlier = shuffle_up(value, distance);
    if (lane >= distance && lane < count)
      value = op.combine(earlier, value);
  }
  return value;
}

} // namespace gridfold::device
