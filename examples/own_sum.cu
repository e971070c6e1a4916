// A kernel to sweep, against own_sum.gf. docs/tutorials/heuristics.md goes through it.
//
// Each thread takes ITEMS elements of a tile at a time. A block then adds its threads' sums up as a tree,
// until ADDERS are left to add to the total.
extern "C" __global__ void own_sum(const unsigned *xs, long long n, unsigned *total) {
  extern __shared__ unsigned sums[];
  const unsigned thread = threadIdx.x;
  const long long tile = 1LL * blockDim.x * ITEMS;
  unsigned sum = 0;
  for (long long first = blockIdx.x * tile; first < n; first += gridDim.x * tile)
    for (int item = 0; item < ITEMS; ++item)
      if (const long long i = first + item * blockDim.x + thread; i < n)
        sum += xs[i];
  sums[thread] = sum;
  for (unsigned half = 512; half >= ADDERS; half /= 2) {
    __syncthreads();
    if (thread < half && thread + half < blockDim.x)
      sums[thread] += sums[thread + half];
  }
  if (thread < ADDERS)
    atomicAdd(total, sums[thread]);
}
