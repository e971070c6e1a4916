#include "bench/peers.h"

#include "bench/scratch.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_transform.cuh>
#include <cub/version.cuh>
#include <cuda.h>

namespace gridfold::bench {
namespace {

struct Saxpy {
  float a;
  __device__ float operator()(float x, float y) const { return a * x + y; }
};

__global__ void double_each(const float *x, float *out, int n) {
  if (const int i = blockIdx.x * blockDim.x + threadIdx.x; i < n)
    out[i] = 2 * x[i];
}

} // namespace

std::string cub_version() {
  return "CUB " + std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
         std::to_string(CUB_SUBMINOR_VERSION);
}

Job cub_saxpy(float a, const float *x, const float *y, float *out, int n) {
  return [=] { check(cub::DeviceTransform::Transform(cuda::std::make_tuple(x, y), out, n, Saxpy{a})); };
}

Job cub_sum(const float *x, float *out, int n) {
  return with_scratch(
      [=](void *scratch, std::size_t &bytes) { return cub::DeviceReduce::Sum(scratch, bytes, x, out, n); });
}

Job cub_argmax(const float *x, float *value, std::int64_t *place, int n) {
  return with_scratch([=](void *scratch, std::size_t &bytes) {
    return cub::DeviceReduce::ArgMax(scratch, bytes, x, value, place, n);
  });
}

template <class T> Job cub_running_sum(const T *x, T *out, int n) {
  return with_scratch([=](void *scratch, std::size_t &bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, n);
  });
}
template Job cub_running_sum(const float *, float *, int);
template Job cub_running_sum(const int *, int *, int);
template Job cub_running_sum(const std::int64_t *, std::int64_t *, int);
template Job cub_running_sum(const std::uint8_t *, std::uint8_t *, int);

Job bare_launch(const float *x, float *out, int n) {
  // Linking the driver would keep the benchmark from starting on a machine without one.
  void *launch = nullptr;
  check(cudaGetDriverEntryPointByVersion("cuLaunchKernel", &launch, CUDA_VERSION, cudaEnableDefault));
  cudaFunction_t function = nullptr;
  check(cudaGetFuncBySymbol(&function, reinterpret_cast<const void *>(double_each)));
  return [=]() mutable {
    constexpr unsigned block = 256;
    void *arguments[] = {&x, &out, &n};
    if (reinterpret_cast<decltype(&cuLaunchKernel)>(launch)(function, (n + block - 1) / block, 1, 1, block, 1,
                                                            1, 0, nullptr, arguments,
                                                            nullptr) != CUDA_SUCCESS)
      throw std::runtime_error("cuLaunchKernel failed");
  };
}

} // namespace gridfold::bench
