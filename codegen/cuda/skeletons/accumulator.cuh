// The running value of a fold or a scan: a generated struct of fields, which the skeletons move as 32-bit
// words.
#pragma once

#include "pack.cuh"

namespace gridfold::device {

template <class T> constexpr int word_count = sizeof(T) / 4;

/// A value this wide lives in local memory whatever is done. Moving it by loops and calls keeps each of the
/// skeletons' many copies from growing into hundreds of instructions, which would take NVRTC a minute.
template <class T> constexpr bool is_wide = word_count<T> > 32;
template <class T> constexpr int word_unroll = is_wide<T> ? 1 : word_count<T>;
template <class T> constexpr int step_unroll = is_wide<T> ? 1 : 5;

/// A null source gives zeros.
template <int Count> GF_OUTLINE void copy_words(void *to, const void *from) {
#pragma unroll 1
  for (int i = 0; i < Count; ++i)
    static_cast<AnyWord *>(to)[i] = from ? static_cast<const AnyWord *>(from)[i] : 0;
}

template <class Fields> struct Wide : Fields {
  GF_INLINE Wide() { copy_words<word_count<Fields>>(this, nullptr); }
  GF_INLINE Wide(const Fields &fields) : Fields(fields) {}
  GF_INLINE Wide(const Wide &other) { *this = other; }
  GF_INLINE Wide &operator=(const Wide &other) {
    copy_words<word_count<Fields>>(this, &other);
    return *this;
  }
};

template <bool Which, class Yes, class No> struct Choice {
  using Type = Yes;
};
template <class Yes, class No> struct Choice<false, Yes, No> {
  using Type = No;
};
template <bool Which, class Yes, class No> using Either = typename Choice<Which, Yes, No>::Type;

template <class Fields> using Accumulator = Either<is_wide<Fields>, Wide<Fields>, Fields>;

/// Between an accumulator and its words.
template <class To, class From> GF_INLINE To recast(const From &from) {
  if constexpr (is_wide<From>) {
    To to;
    copy_words<word_count<From>>(&to, &from);
    return to;
  } else {
    return bit_cast<To>(from);
  }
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

} // namespace gridfold::device
