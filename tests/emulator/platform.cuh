// The host's version of codegen/cuda/skeletons/hardware/platform.cuh. All other device code is the real
// thing.
#pragma once

#include "machine.h"
#include "types.cuh"

#define GF_INLINE inline
#define GF_OUTLINE
#define GF_KERNEL static
#define GF_ARGUMENTS
#define GF_REGISTERS(most)
#define GF_CLUSTER(blocks)

namespace gridfold::device {

using AnyWord [[gnu::may_alias]] = u32;

inline emulator::Machine *machine = nullptr;

inline int thread_index() { return machine->thread; }
inline u32 own_lane() { return machine->thread % 32; }
inline int block_size() { return machine->block_size; }
inline i64 block_index() { return machine->block; }
inline i64 grid_size() { return machine->grid_size; }
inline unsigned char *shared_memory() { return machine->shared; }

inline u32 shuffle_word(u32 word, int lane) { return machine->exchange(word)[lane & 31]; }

inline u32 shuffle_word_by(u32 word, int distance) {
  const int lane = thread_index() % 32;
  return shuffle_word(word, lane + distance >= 0 && lane + distance < 32 ? lane + distance : lane);
}

inline u32 shuffle_word_up(u32 word, int distance) { return shuffle_word_by(word, -distance); }
inline u32 shuffle_word_down(u32 word, int distance) { return shuffle_word_by(word, distance); }
inline u32 shuffle_word_xor(u32 word, int mask) { return shuffle_word(word, thread_index() ^ mask); }

inline u32 ballot(bool vote) {
  const u32 *votes = machine->exchange(vote ? 1 : 0);
  u32 mask = 0;
  for (int lane = 0; lane < 32; ++lane)
    mask |= votes[lane] << lane;
  return mask;
}

inline void sync_warp() { machine->exchange(0); }

inline u32 match_byte(u32 word, int place) {
  const u32 *words = machine->exchange(word);
  u32 mask = 0;
  for (int lane = 0; lane < 32; ++lane)
    mask |= ((words[lane] ^ word) >> (8 * place) & 255) == 0 ? 1U << lane : 0;
  return mask;
}

inline void sync_block() { machine->barrier(0, block_size()); }
template <int Id> void barrier_wait(int threads) { machine->barrier(Id, threads); }

inline void sync_cluster(bool /*publishes*/) { machine->cluster_barrier(); }

template <class T> T *in_block(T *own, int rank) {
  return reinterpret_cast<T *>(machine->shared_of(rank) +
                               (reinterpret_cast<unsigned char *>(own) - machine->shared));
}

/// Other blocks may run before each atomic access.
template <class T> T &atomically(T *address, bool polling = false) {
  machine->yield(polling);
  if (!polling)
    machine->check_access(address, sizeof(T));
  return *address;
}

inline u64 load_relaxed(const u64 *address) { return atomically(address, true); }
inline void store_relaxed(u64 *address, u64 word) { atomically(address) = word; }
inline u32 load_relaxed(const u32 *address) { return atomically(address, true); }
inline void store_relaxed(u32 *address, u32 word) { atomically(address) = word; }
inline u64 fetch_add(u64 *address, u64 amount) { return (atomically(address) += amount) - amount; }

inline void fence() {}

inline void store_max(u32 *address, u32 value) {
  if (atomically(address) < value)
    *address = value;
}

inline u32 fetch_add_shared(u32 *address, u32 amount) { return (*address += amount) - amount; }

template <class To, class From> To truncate(From value) {
  constexpr u64 most = ~u64{0} >> (64 - (8 * sizeof(To)) + (is_signed<To> ? 1 : 0));
  constexpr From limit = static_cast<From>((most >> 1) + 1) * 2;
  if (!(value < limit))
    return static_cast<To>(most);
  return value <= (is_signed<To> ? -limit : From{0}) ? static_cast<To>(~most) : static_cast<To>(value);
}

template <class T> T load_stale(const T *address) { return atomically(address); }

template <Atomic Kind, class T> void update_atomically(T *address, T value) {
  const bool is_shared =
      reinterpret_cast<u64>(address) - reinterpret_cast<u64>(machine->shared) < machine->shared_bytes;
  T &old = is_shared ? *address : atomically(address);
  if constexpr (Kind == Atomic::Min || Kind == Atomic::Max)
    old = (value < old) == (Kind == Atomic::Min) ? value : old;
  else if constexpr (Kind == Atomic::Add)
    old = static_cast<T>(static_cast<u64>(old) + static_cast<u64>(value));
  else if constexpr (Kind == Atomic::And)
    old &= value;
  else
    old = Kind == Atomic::Or ? old | value : old ^ value;
}

inline bool try_lock(u32 *lock) {
  if (atomically(lock, true) != 0)
    return false;
  machine->check_access(lock, sizeof *lock);
  *lock = 1;
  return true;
}
inline void unlock(u32 *lock) { atomically(lock) = 0; }
template <class Bits> Bits load_fresh(const Bits *address) { return atomically(address); }
/// A handle is the address of its value.
inline void set_graph_condition(u64 handle, bool holds) {
  *__builtin_bit_cast(int *, handle) = holds ? 1 : 0;
}
inline void pause(u32) { machine->yield(true); }

template <class To, class From> To bit_cast(const From &from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  __builtin_memcpy(&to, &from, sizeof(To));
  return to;
}

template <Reuse, class Bits> Bits load_aligned(const Bits *address) {
  machine->check_access(address, sizeof(Bits));
  return *address;
}

template <Reuse, class Bits> void store_aligned(Bits *address, const Bits &bits) {
  machine->check_access(address, sizeof(Bits));
  *address = bits;
}

template <class Bits> Bits read_shared(const unsigned char *address) {
  machine->check_shared(address, sizeof(Bits));
  return *reinterpret_cast<const Bits *>(address);
}

template <class Bits> void write_shared(unsigned char *address, const Bits &bits) {
  machine->check_shared(address, sizeof(Bits));
  *reinterpret_cast<Bits *>(address) = bits;
}

template <int Bytes> void copy_to_shared(unsigned char *target, const void *source) {
  machine->start_copy(target, source, Bytes);
}
inline void await_copies() { machine->finish_copies(); }

inline void prefetch(const void *address) { machine->check_access(address, 1); }
inline void prefetch_line(const void *address) { prefetch(address); }

template <class T> T opaque(T word) { return word; }
template <class T> T unknown(T value) { return value; }

inline u32 byte_of(u32 word, int place) { return (word >> (8 * place)) & 255; }
inline int count_ones(u32 word) { return __builtin_popcount(word); }
inline int count_ones(u64 word) { return __builtin_popcountll(word); }
inline int leading_zeros(u32 word) { return word == 0 ? 32 : __builtin_clz(word); }
inline int leading_zeros(u64 word) { return word == 0 ? 64 : __builtin_clzll(word); }

inline f32 widen(f16 half) { return static_cast<f32>(bit_cast<_Float16>(half)); }
inline f16 round_to_f16(f32 value) { return bit_cast<f16>(static_cast<_Float16>(value)); }

// NVRTC has these built in, and <cmath> would triple the time to compile a kernel.
#define GF_MATHS(name)                                                                                       \
  template <class... A> f64 name(A... a) { return __builtin_##name(a...); }                                  \
  template <class... A> f32 name##f(A... a) { return __builtin_##name##f(a...); }
// clang-format off
GF_MATHS(fabs) GF_MATHS(fmod) GF_MATHS(floor) GF_MATHS(ceil) GF_MATHS(trunc) GF_MATHS(rint) GF_MATHS(sqrt)
GF_MATHS(fma) GF_MATHS(copysign) GF_MATHS(cbrt) GF_MATHS(exp) GF_MATHS(exp2) GF_MATHS(expm1) GF_MATHS(log)
GF_MATHS(log2) GF_MATHS(log10) GF_MATHS(log1p) GF_MATHS(pow) GF_MATHS(hypot) GF_MATHS(sin) GF_MATHS(cos)
GF_MATHS(tan) GF_MATHS(asin) GF_MATHS(acos) GF_MATHS(atan) GF_MATHS(atan2) GF_MATHS(sinh) GF_MATHS(cosh)
GF_MATHS(tanh) GF_MATHS(asinh) GF_MATHS(acosh) GF_MATHS(atanh) GF_MATHS(erf) GF_MATHS(erfc)
#undef GF_MATHS
inline f64 rsqrt(f64 x) { return 1 / sqrt(x); }
inline f32 rsqrtf(f32 x) { return 1 / sqrtf(x); }
// clang-format on

} // namespace gridfold::device
