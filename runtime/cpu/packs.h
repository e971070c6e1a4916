// Vectors for the skeletons' own loops, of the width that a kernel's code has.
#pragma once

#include <type_traits>

namespace gridfold::runtime::cpu {

/// It may lie anywhere, and over anything. How a function passes one depends on its target, so none does.
template <class T, int Bytes> struct PackOf {
  using Type [[gnu::vector_size(Bytes), gnu::aligned(1), gnu::may_alias]] = T;
};
template <class T, int Bytes> using Pack = typename PackOf<T, Bytes>::Type;

#ifdef __x86_64__
template <class Work> [[gnu::target("avx2"), gnu::flatten]] auto with_avx2(const Work &work) {
  return work(std::integral_constant<int, 32>());
}
#endif

/// Calls `work` with the bytes of a pack, as a constant. `is_native` is as in `CpuOptions`.
template <class Work> auto with_packs([[maybe_unused]] bool is_native, const Work &work) {
#ifdef __x86_64__
  if (is_native && __builtin_cpu_supports("avx2"))
    return with_avx2(work);
#endif
  return work(std::integral_constant<int, 16>());
}

} // namespace gridfold::runtime::cpu
