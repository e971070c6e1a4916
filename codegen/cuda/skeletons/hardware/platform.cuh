// All that the skeletons ask of the hardware. The emulator has its own version of this one file.
//
// No `asm` operand may be both read and written. When NVRTC 13.0 duplicates such a statement, it can lose the
// input, and the instruction then reads a register that was never set.
#pragma once

#include "types.cuh"

#define GF_INLINE __device__ __forceinline__
#define GF_OUTLINE __device__ __noinline__
#define GF_KERNEL extern "C" __global__
#define GF_ARGUMENTS __grid_constant__
// NVRTC 12.0 can crash on the address of a kernel's parameter, once that passes through a loop with several
// ways in.
#if __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0
#define GF_COPIES_ARGUMENTS
#endif
#define GF_CLUSTER(blocks) __cluster_dims__(blocks, 1, 1)
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204
#define GF_REGISTERS(most) __maxnreg__(most)
#else
#define GF_REGISTERS(most)
#endif

/// The driver supplies it, from CUDA 12.4 on. Only a kernel that calls it needs one that does.
extern "C" __device__ void cudaGraphSetConditional(unsigned long long handle, unsigned value);

namespace gridfold::device {

/// A word of an object of any type.
using AnyWord __attribute__((may_alias)) = u32;

GF_INLINE int thread_index() { return static_cast<int>(threadIdx.x); }
/// The lane, in a form that no compiler relates to the thread's index.
GF_INLINE u32 own_lane() {
  u32 lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  return lane;
}
GF_INLINE int block_size() { return static_cast<int>(blockDim.x); }
GF_INLINE i64 block_index() { return blockIdx.x; }
GF_INLINE i64 grid_size() { return gridDim.x; }

GF_INLINE unsigned char *shared_memory() {
  extern __shared__ __align__(16) unsigned char dynamic_shared[];
  return dynamic_shared;
}

// Every lane of a warp takes part in each of these. A lane with no source keeps its own word.
GF_INLINE u32 shuffle_word(u32 word, int lane) { return __shfl_sync(~0U, word, lane); }
GF_INLINE u32 shuffle_word_up(u32 word, int distance) { return __shfl_up_sync(~0U, word, distance); }
GF_INLINE u32 shuffle_word_down(u32 word, int distance) { return __shfl_down_sync(~0U, word, distance); }
GF_INLINE u32 shuffle_word_xor(u32 word, int mask) { return __shfl_xor_sync(~0U, word, mask); }
GF_INLINE u32 ballot(bool vote) { return __ballot_sync(~0U, vote); }

/// The lanes whose words have the same byte in that place. The hardware's own match takes a step for each
/// value.
GF_INLINE u32 match_byte(u32 word, int place) {
  // A vote is inverted by a multiplication, since the unit for logic is the busiest. That saves a sort a
  // tenth.
  const u32 minus_one = ~blockIdx.y;
  u32 alike[8];
#pragma unroll
  for (int bit = 0; bit < 8; ++bit)
    asm volatile("{ .reg .pred set; .reg .b32 own; and.b32 own, %1, %2; setp.ne.u32 set, own, 0;"
                 "vote.sync.ballot.b32 %0, set, 0xffffffff; @!set mad.lo.s32 %0, %0, %3, %3; }"
                 : "=r"(alike[bit])
                 : "r"(word), "r"(1U << (8 * place + bit)), "r"(minus_one));
  // Left alone, the assembler takes these one at a time.
  u32 peers = alike[0] & alike[1];
#pragma unroll
  for (int bit = 2; bit < 8; bit += 2) {
    const u32 earlier = peers;
    asm("lop3.b32 %0, %1, %2, %3, 0x80;" : "=r"(peers) : "r"(earlier), "r"(alike[bit]), "r"(alike[bit + 1]));
  }
  return peers;
}

GF_INLINE void sync_warp() { __syncwarp(); }
GF_INLINE void sync_block() { __syncthreads(); }

// Only a kernel with GF_CLUSTER calls these two.

/// A barrier of all the cluster's threads. Only the writes of one that `publishes` are sure to be seen after
/// it, since that takes a fence.
GF_INLINE void sync_cluster(bool publishes) {
#if __CUDA_ARCH__ >= 900
  if (publishes)
    asm volatile("barrier.cluster.arrive.release;" ::: "memory");
  else
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  asm volatile("barrier.cluster.wait;" ::: "memory");
#endif
}

/// The same place in the shared memory of the cluster's block of that rank.
template <class T> GF_INLINE T *in_block(T *own, int rank) {
  u64 other;
  asm("mapa.u64 %0, %1, %2;" : "=l"(other) : "l"(own), "r"(rank));
  return reinterpret_cast<T *>(other);
}

/// Named barriers, from 1 up. One opens when `threads` have come.
template <int Id> GF_INLINE void barrier_wait(int threads) {
  asm volatile("barrier.sync %0, %1;" ::"n"(Id), "r"(threads) : "memory");
}

// Atomic on one word across the device, and ordered with nothing else.
GF_INLINE u64 load_relaxed(const u64 *address) {
  u64 word;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(address) : "memory");
  return word;
}
GF_INLINE void store_relaxed(u64 *address, u64 word) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(address), "l"(word) : "memory");
}
GF_INLINE u32 load_relaxed(const u32 *address) {
  u32 word;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(address) : "memory");
  return word;
}
GF_INLINE void store_relaxed(u32 *address, u32 word) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(address), "r"(word) : "memory");
}
GF_INLINE u64 fetch_add(u64 *address, u64 amount) { return atomicAdd(address, amount); }
/// Orders what this thread has written or seen before it with what it does after it, across the device.
GF_INLINE void fence() { __threadfence(); }
GF_INLINE void store_max(u32 *address, u32 value) { atomicMax(address, value); }

GF_INLINE u32 fetch_add_shared(u32 *address, u32 amount) { return atomicAdd(address, amount); }

/// Rounds towards 0, and stops at the integer's limits. NaN gives any value.
template <class To, class From> GF_INLINE To truncate(From value);
#define GF_TRUNCATE(To, to, to_register, From, from_register)                                                \
  template <> GF_INLINE To truncate<To>(From value) {                                                        \
    To result;                                                                                               \
    asm("cvt.rzi." to "." #From " %0, %1;" : "=" to_register(result) : from_register(value));                \
    return result;                                                                                           \
  }
GF_TRUNCATE(i32, "s32", "r", f32, "f")
GF_TRUNCATE(u32, "u32", "r", f32, "f")
GF_TRUNCATE(i64, "s64", "l", f32, "f")
GF_TRUNCATE(u64, "u64", "l", f32, "f")
GF_TRUNCATE(i32, "s32", "r", f64, "d")
GF_TRUNCATE(u32, "u32", "r", f64, "d")
GF_TRUNCATE(i64, "s64", "l", f64, "d")
GF_TRUNCATE(u64, "u64", "l", f64, "d")
#undef GF_TRUNCATE

/// Some value that a word of device memory has held during this kernel.
template <class T> GF_INLINE T load_stale(const T *address) { return __ldca(address); }

/// On an integer in device memory or shared memory.
template <Atomic Kind, class T> GF_INLINE void update_atomically(T *address, T value) {
  // Only the extremes care for a sign, and the others have no signed 64-bit form.
  using Bits = typename UnsignedOfSize<sizeof(T)>::Type;
  if constexpr (Kind == Atomic::Min)
    atomicMin(address, value);
  else if constexpr (Kind == Atomic::Max)
    atomicMax(address, value);
  else if constexpr (Kind == Atomic::Add)
    atomicAdd(reinterpret_cast<Bits *>(address), static_cast<Bits>(value));
  else if constexpr (Kind == Atomic::And)
    atomicAnd(reinterpret_cast<Bits *>(address), static_cast<Bits>(value));
  else if constexpr (Kind == Atomic::Or)
    atomicOr(reinterpret_cast<Bits *>(address), static_cast<Bits>(value));
  else
    atomicXor(reinterpret_cast<Bits *>(address), static_cast<Bits>(value));
}

// What a lock's holder wrote before unlocking, its next holder sees.
GF_INLINE bool try_lock(u32 *lock) {
  u32 was;
  asm volatile("atom.acquire.gpu.global.exch.b32 %0, [%1], 1;" : "=r"(was) : "l"(lock) : "memory");
  return was == 0;
}
GF_INLINE void unlock(u32 *lock) {
  asm volatile("st.release.gpu.global.u32 [%0], 0;" ::"l"(lock) : "memory");
}
/// A read of memory that this kernel writes too.
template <class Bits> GF_INLINE Bits load_fresh(const Bits *address) {
  return *static_cast<const volatile Bits *>(address);
}
GF_INLINE void set_graph_condition(u64 handle, bool holds) { cudaGraphSetConditional(handle, holds); }
GF_INLINE void pause(u32 nanoseconds) { __nanosleep(nanoseconds); }

template <class To, class From> GF_INLINE To bit_cast(const From &from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <int Bytes> struct Access : UnsignedOfSize<Bytes> {};
template <> struct Access<8> {
  using Type = uint2;
};
template <> struct Access<16> {
  using Type = uint4;
};

/// One access of 1 to 16 bytes, aligned to its size.
template <Reuse Hint, class Bits> GF_INLINE Bits load_aligned(const Bits *address) {
  const auto *source = reinterpret_cast<const typename Access<sizeof(Bits)>::Type *>(address);
  if constexpr (Hint == Reuse::Soon)
    return bit_cast<Bits>(__ldcg(source));
  else if constexpr (Hint == Reuse::Never)
    return bit_cast<Bits>(__ldcs(source));
  else
    return bit_cast<Bits>(__ldg(source));
}

template <Reuse Hint, class Bits> GF_INLINE void store_aligned(Bits *address, const Bits &bits) {
  using Type = typename Access<sizeof(Bits)>::Type;
  if constexpr (Hint == Reuse::Never)
    __stcs(reinterpret_cast<Type *>(address), bit_cast<Type>(bits));
  else if constexpr (sizeof(Bits) == 16)
    // As an assignment, the optimiser would split this to share code with the unaligned path.
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(bits.word[0]),
                 "r"(bits.word[1]), "r"(bits.word[2]), "r"(bits.word[3])
                 : "memory");
  else if constexpr (is_same<Bits, Words<2>>)
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(address), "r"(bits.word[0]), "r"(bits.word[1])
                 : "memory");
  else
    *address = bits;
}

// The same, in shared memory.
template <class Bits> GF_INLINE Bits read_shared(const unsigned char *address) {
  // Cast in place, it would be read byte by byte.
  const auto loaded = *reinterpret_cast<const typename Access<sizeof(Bits)>::Type *>(address);
  return bit_cast<Bits>(loaded);
}
template <class Bits> GF_INLINE void write_shared(unsigned char *address, const Bits &bits) {
  using Type = typename Access<sizeof(Bits)>::Type;
  *reinterpret_cast<Type *>(address) = bit_cast<Type>(bits);
}

/// Starts a copy of 1 to 16 aligned bytes from device memory, which takes no register while it flies.
template <int Bytes> GF_INLINE void copy_to_shared(unsigned char *target, const void *source) {
  using Type = typename Access<Bytes>::Type;
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<u32>(__cvta_generic_to_shared(target));
  if constexpr (Bytes == 16)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(source) : "memory");
  else if constexpr (Bytes >= 4)
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(source), "n"(Bytes)
                 : "memory");
  else
#endif
    *reinterpret_cast<Type *>(target) = __ldg(static_cast<const Type *>(source));
}

/// Waits for this thread's copies.
GF_INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

GF_INLINE void prefetch(const void *address) { asm volatile("prefetch.global.L1 [%0];" ::"l"(address)); }

/// Its whole line, into the L2 cache.
GF_INLINE void prefetch_line(const void *address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

/// The same word, of which the optimiser then knows nothing.
GF_INLINE u32 opaque(u32 word) {
  u32 copy;
  asm("mov.b32 %0, %1;" : "=r"(copy) : "r"(word));
  return copy;
}
GF_INLINE u64 opaque(u64 word) {
  u64 copy;
  asm("mov.b64 %0, %1;" : "=l"(copy) : "l"(word));
  return copy;
}

/// For an approximate function's operand. Where the optimiser or the assembler knew it, the host's rounding
/// would stand in for the device's. A grid has one row, but neither knows that.
template <class T> GF_INLINE T unknown(T value) { return bit_cast<T>(bit_cast<Raw<T>>(value) ^ blockIdx.y); }

/// From shifts, the assembler would fetch a byte again in each sum that takes it. To assume its range would
/// save a few instructions, but NVRTC's time grows with the square of the assumptions.
GF_INLINE u32 byte_of(u32 word, int place) {
  u32 byte;
  asm("prmt.b32 %0, %1, 0, %2;" : "=r"(byte) : "r"(word), "r"(0x4440 + place));

  return byte;
}

GF_INLINE int count_ones(u32 word) { return __popc(word); }
GF_INLINE int count_ones(u64 word) { return __popcll(word); }
GF_INLINE int leading_zeros(u32 word) { return __clz(static_cast<int>(word)); }
GF_INLINE int leading_zeros(u64 word) { return __clzll(static_cast<i64>(word)); }

#ifndef GF_FAST_MATH
/// This hides the built-in one, and rounds alike: an estimate, then one Newton step. That one branches to a
/// subroutine for rare operands, and a call for each item costs a scan 8 registers.
GF_INLINE f32 sqrtf(f32 x) {
  // The residual of a smaller operand would underflow.
  const bool is_tiny = x < 0x1p-100F;
  const f32 scaled = is_tiny ? x * 0x1p64F : x;
  f32 inverse;
  asm("rsqrt.approx.ftz.f32 %0, %1;" : "=f"(inverse) : "f"(scaled));
  const f32 estimate = scaled * inverse;
  const f32 root = fmaf(fmaf(-estimate, estimate, scaled), 0.5F * inverse, estimate);
  return x == 0 || x == bit_cast<f32>(0x7f800000) ? x : (is_tiny ? root * 0x1p-32F : root);
}
#endif

GF_INLINE f32 widen(f16 half) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half.bits));
  return value;
}

GF_INLINE f16 round_to_f16(f32 value) {
  f16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
  return half;
}

#if __CUDA_ARCH__ >= 800
#define GF_HAS_BF16_ROUNDING
GF_INLINE bf16 round_to_bf16(f32 value) {
  bf16 half;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(half.bits) : "f"(value));
  return half;
}

#define GF_HAS_NAN_EXTREMA
GF_INLINE f32 nan_min(f32 a, f32 b) {
  f32 least;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(least) : "f"(a), "f"(b));
  return least;
}
GF_INLINE f32 nan_max(f32 a, f32 b) {
  f32 greatest;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(greatest) : "f"(a), "f"(b));
  return greatest;
}
#endif

} // namespace gridfold::device
