// CUB with operators that do not commute.
#include "bench/peers.h"

#include "bench/scratch.cuh"

#include <cub/device/device_scan.cuh>
#include <cub/device/device_transform.cuh>
#include <thrust/iterator/tabulate_output_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>

namespace gridfold::bench {
namespace {

struct alignas(16) Stretch {
  int best, prefix, suffix, sum;
};

struct StretchOf {
  __host__ __device__ Stretch operator()(int x) const {
    const int gain = x > 0 ? x : 0;
    return {gain, gain, gain, x};
  }
};

struct Join {
  __device__ Stretch operator()(const Stretch &a, const Stretch &b) const {
    return {max(max(a.best, b.best), a.suffix + b.prefix), max(a.prefix, a.sum + b.prefix),
            max(b.suffix, a.suffix + b.sum), a.sum + b.sum};
  }
};

struct KeepLast {
  int *out;
  int n;
  __device__ void operator()(int i, const Stretch &through) const {
    if (i == n - 1)
      *out = through.best;
  }
};

struct Compose {
  __device__ float2 operator()(float2 f, float2 g) const { return {f.x * g.x, f.y * g.x + g.y}; }
};

struct Pair {
  __host__ __device__ float2 operator()(const thrust::tuple<float, float> &fields) const {
    return {thrust::get<0>(fields), thrust::get<1>(fields)};
  }
};

struct Unpair {
  __host__ __device__ thrust::tuple<float, float> operator()(float2 f) const { return {f.x, f.y}; }
};

template <class In, class Out> Job compose(In in, Out out, int n) {
  return with_scratch([=](void *scratch, std::size_t &bytes) {
    return cub::DeviceScan::InclusiveScan(scratch, bytes, in, out, Compose(), n);
  });
}

template <class In, class Out> void convert(In in, Out out, int n) {
  check(cub::DeviceTransform::Transform(in, out, n, cuda::std::identity()));
}

} // namespace

/// CUB's reduction reorders its operands, so this is a scan that writes only its last value.
Job cub_max_segment_sum(const int *x, int *out, int n) {
  return with_scratch([=](void *scratch, std::size_t &bytes) {
    return cub::DeviceScan::InclusiveScan(scratch, bytes, thrust::make_transform_iterator(x, StretchOf()),
                                          thrust::make_tabulate_output_iterator(KeepLast{out, n}), Join(), n);
  });
}

/// On gridfold's two arrays of fields, and on an array of structs that is made beforehand.
std::vector<Peer> cub_compose_affine(const float *a, const float *b, float *out_a, float *out_b, int n) {
  const auto fields = thrust::make_transform_iterator(thrust::make_zip_iterator(a, b), Pair());
  const auto out_fields =
      thrust::make_transform_output_iterator(thrust::make_zip_iterator(out_a, out_b), Unpair());
  const auto memory = std::make_shared<Memory>(2 * sizeof(float2) * n);
  float2 *structs = memory->get<float2>();
  convert(fields, structs, n);
  return {{compose(fields, out_fields, n)},
          {compose(structs, structs + n, n), [=] { convert(memory->get<float2>() + n, out_fields, n); }}};
}

} // namespace gridfold::bench
