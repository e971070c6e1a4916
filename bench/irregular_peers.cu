#include "bench/peers.h"

#include "bench/scratch.cuh"

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#include <cub/device/device_select.cuh>

namespace gridfold::bench {
namespace {

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};

} // namespace

Job cub_keep_positive(const float *x, float *out, int n) {
  return with_scratch([=, count = std::make_shared<Memory>(sizeof(int))](void *scratch, std::size_t &bytes) {
    return cub::DeviceSelect::If(scratch, bytes, x, out, static_cast<int *>(count->get()), n, IsPositive());
  });
}

Job cub_histogram(const std::uint8_t *x, int *counts, int n) {
  return with_scratch([=](void *scratch, std::size_t &bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, x, counts, 257, 0, 256, n);
  });
}

Job cub_segment_sums(const float *x, const std::int64_t *offsets, float *out, int segments) {
  return with_scratch([=](void *scratch, std::size_t &bytes) {
    return cub::DeviceSegmentedReduce::Sum(scratch, bytes, x, out, segments, offsets, offsets + 1);
  });
}

Job cub_running_sum_by_key(const std::uint8_t *keys, const float *x, float *out, int n) {
  return with_scratch([=](void *scratch, std::size_t &bytes) {
    return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, keys, x, out, n);
  });
}

} // namespace gridfold::bench
