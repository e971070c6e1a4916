// Plans the launch of a kernel that nvcc compiled, and runs it.
#include <gridfold/nvcc.cuh>

#include <iostream>

namespace gf = gridfold;

/// Each block stages its elements in shared memory, and adds them to the total.
__global__ void staged_sum(const int *values, long long n, unsigned long long *total) {
  extern __shared__ long long staged[];
  staged[threadIdx.x] = 0;
  for (long long i = blockIdx.x * 1LL * blockDim.x + threadIdx.x; i < n; i += 1LL * gridDim.x * blockDim.x)
    staged[threadIdx.x] += values[i];
  __syncthreads();
  if (threadIdx.x == 0)
    for (unsigned thread = 0; thread < blockDim.x; ++thread)
      atomicAdd(total, staged[thread]);
}

static void check(cudaError_t status) {
  if (status != cudaSuccess)
    throw std::runtime_error(cudaGetErrorString(status));
}

int main() try {
  if (gf::Device::count() == 0) {
    std::cout << "skipped: this machine has no GPU\n";
    return 77;
  }
  // These two are worked out once.
  const gf::CudaKernel kernel = gf::kernel_of(staged_sum);
  const gf::LaunchBounds bounds = kernel.bounds({.min_block = 32, .smem = {.per_thread = sizeof(long long)}});

  const long long n = 1'000'000;
  int *values = nullptr;
  unsigned long long *total = nullptr;
  check(cudaMallocManaged(&values, n * sizeof *values));
  check(cudaMallocManaged(&total, sizeof *total));
  for (long long i = 0; i < n; ++i)
    values[i] = static_cast<int>(i % 10);
  *total = 0;

  const gf::KernelLaunch launch = bounds.launch(n, {.max_blocks = bounds.launch(n).concurrent_blocks});
  staged_sum<<<launch.grid, launch.block, launch.dynamic_smem>>>(values, n, total);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::cout << "total: " << *total << " from " << launch.grid << " blocks of " << launch.block << ", with "
            << kernel.attributes().resources.registers << " registers\n";
  check(cudaFree(values));
  check(cudaFree(total));
} catch (const std::exception &error) {
  std::cerr << error.what() << '\n';
  return 1;
}
