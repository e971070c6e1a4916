#include "bench/peers.h"

#include "bench/scratch.cuh"

#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_transform.cuh>
#include <cub/version.cuh>

namespace gridfold::bench {
namespace {

struct Saxpy {
  float a;
  __device__ float operator()(float x, float y) const { return a * x + y; }
};

template <class T> Job running_sum(const T *x, T *out, int n) {
  return with_scratch([=](void *scratch, std::size_t &bytes) {
    return cub::DeviceScan::InclusiveSum(scratch, bytes, x, out, n);
  });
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

Job cub_running_sum(const float *x, float *out, int n) { return running_sum(x, out, n); }
Job cub_running_sum(const int *x, int *out, int n) { return running_sum(x, out, n); }

} // namespace gridfold::bench
