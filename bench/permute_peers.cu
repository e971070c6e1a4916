#include "bench/peers.h"

#include "bench/check.cuh"

namespace gridfold::bench {
namespace {

template <bool Adds> __global__ void place_values(const std::int64_t *at, const float *x, float *out, int n) {
  const int i = static_cast<int>((blockIdx.x * blockDim.x) + threadIdx.x);
  if (i >= n)
    return;
  if constexpr (Adds)
    atomicAdd(out + at[i], x[i]);
  else
    out[at[i]] = x[i];
}

template <bool Adds>
Job clear_and_place(const std::int64_t *at, const float *x, float *out, int n, int bins) {
  return [=] {
    constexpr int block = 256;
    check(cudaMemsetAsync(out, 0, bins * sizeof(float)));
    place_values<Adds><<<(n + block - 1) / block, block>>>(at, x, out, n);
    check(cudaGetLastError());
  };
}

} // namespace

Job plain_atomic_sums(const std::int64_t *at, const float *x, float *out, int n, int bins) {
  return clear_and_place<true>(at, x, out, n, bins);
}

Job plain_stores(const std::int64_t *at, const float *x, float *out, int n) {
  return clear_and_place<false>(at, x, out, n, n);
}

} // namespace gridfold::bench
