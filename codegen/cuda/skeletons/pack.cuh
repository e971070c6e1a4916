// Reading and writing arrays: single elements, and packs of neighbours that move in one access.
#pragma once

#include "scalar.cuh"

namespace gridfold::device {

template <class T> GF_INLINE T read(const T *array, i64 offset) {
  return from_bits<T>(load_aligned<Reuse::Unknown>(reinterpret_cast<const Raw<T> *>(array) + offset));
}

/// A negative offset stands for an index out of range.
template <class T> GF_INLINE T read_guarded(const T *array, i64 offset) {
  return offset < 0 ? T{} : read(array, offset);
}

template <class T> GF_INLINE void write(T *array, i64 offset, T value) {
  store_aligned<Reuse::Unknown>(reinterpret_cast<Raw<T> *>(array) + offset, to_bits(value));
}

/// `Width` neighbouring elements, at most 16 bytes. They stay in whole words, so narrow ones share registers.
template <class T, int Width> class Pack {
public:
  static constexpr int bytes = Width * sizeof(T);

  GF_INLINE T get(int slot) const {
    if constexpr (sizeof(T) == 8)
      return from_bits<T>(bits_.word[2 * slot] | (static_cast<u64>(bits_.word[(2 * slot) + 1]) << 32));
    else
      return from_bits<T>(bits_.word[slot / per_word] >> (slot % per_word * bit_width<T>));
  }

  /// The slot must still be zero.
  GF_INLINE void set(int slot, T value) {
    if constexpr (sizeof(T) == 8) {
      bits_.word[2 * slot] = static_cast<u32>(to_bits(value));
      bits_.word[(2 * slot) + 1] = static_cast<u32>(to_bits(value) >> 32);
    } else {
      bits_.word[slot / per_word] |= static_cast<u32>(to_bits(value)) << (slot % per_word * bit_width<T>);
    }
  }

  template <Reuse Hint> GF_INLINE void load(const T *first) {
    if constexpr (bytes < 4)
      bits_.word[0] = load_aligned<Hint>(reinterpret_cast<const Narrow *>(first));
    else
      bits_ = load_aligned<Hint>(reinterpret_cast<const Bits *>(first));
  }

  template <Reuse Hint> GF_INLINE void store(T *first) const {
    if constexpr (bytes < 4)
      store_aligned<Hint>(reinterpret_cast<Narrow *>(first), static_cast<Narrow>(bits_.word[0]));
    else
      store_aligned<Hint>(reinterpret_cast<Bits *>(first), bits_);
  }

private:
  static constexpr int per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;
  using Bits = Words<(bytes + 3) / 4>;
  using Narrow = typename UnsignedOfSize<bytes == 1 ? 1 : 2>::Type;

  Bits bits_ = {};
};

} // namespace gridfold::device
