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

  /// The same, for an element that is used many times.
  GF_INLINE T extract(int slot) const {
    if constexpr (sizeof(T) == 1)
      return from_bits<T>(byte_of(bits_.word[slot / 4], slot % 4));
    else
      return get(slot);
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

  /// Narrow elements are put together now. Otherwise each way of storing them would do that for itself, and
  /// until then they would be held apart.
  GF_INLINE void settle() {
#pragma unroll
    for (int i = 0; i < (sizeof(T) < 4 ? (bytes + 3) / 4 : 0); ++i)
      bits_.word[i] = opaque(bits_.word[i]);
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

  GF_INLINE void load_shared(const unsigned char *first) {
    if constexpr (bytes < 4)
      bits_.word[0] = read_shared<Narrow>(first);
    else
      bits_ = read_shared<Bits>(first);
  }

  GF_INLINE void store_shared(unsigned char *first) const {
    if constexpr (bytes < 4)
      write_shared(first, static_cast<Narrow>(bits_.word[0]));
    else
      write_shared(first, bits_);
  }

private:
  static constexpr int per_word = sizeof(T) < 4 ? 4 / sizeof(T) : 1;
  using Bits = Words<(bytes + 3) / 4>;
  using Narrow = typename UnsignedOfSize<bytes == 1 ? 1 : 2>::Type;

  Bits bits_ = {};
};

/// The low bits of an array's address that keep its packs from moving in one access.
template <int Width, class T> GF_INLINE u64 misalignment(const T *array) {
  return Width == 1 ? 0 : reinterpret_cast<u64>(array) % Pack<T, Width>::bytes;
}

} // namespace gridfold::device
