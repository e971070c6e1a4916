// Kernels that gridfold did not generate, each with another resource to read.
#include "foreign.cuh"

__constant__ float table[100];

extern "C" __global__ void twice(float *data, long long n) {
  for (long long i = blockIdx.x * 1LL * blockDim.x + threadIdx.x; i < n; i += 1LL * gridDim.x * blockDim.x)
    data[i] *= 2;
}

extern "C" __global__ void __launch_bounds__(192) bounded(float *data, int i) {
  __shared__ float staged[STAGED];
  staged[threadIdx.x] = data[i];
  __syncthreads();
  data[threadIdx.x] = staged[i] * table[i];
}

extern "C" __global__ void barriers(float *data) {
  asm volatile("bar.sync 7;");
  data[threadIdx.x] = 1;
}

extern "C" __global__ void local(float *data, int i) {
  float kept[500];
  for (int k = 0; k < i; ++k)
    kept[k] = data[k];
  data[0] = kept[threadIdx.x];
}

namespace tiles {

template <int N> __global__ void heavy(double *data, int rounds) {
  extern __shared__ double staged[];
  double sums[N] = {};
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int k = 0; k < N; ++k)
      sums[k] += staged[round] * data[k];
  }
#pragma unroll
  for (int k = 0; k < N; ++k)
    data[k * blockDim.x + threadIdx.x] = sums[k];
}

template __global__ void heavy<40>(double *, int);

__global__ void overloaded(int *data) { data[0] = 1; }
__global__ void overloaded(float *data) { data[0] = 1; }

} // namespace tiles
