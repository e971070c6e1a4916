#include "bench/timing.h"

#include "bench/check.cuh"

#include <algorithm>

namespace gridfold::bench {
namespace {

constexpr int grid = 2048;
constexpr int block = 256;

template <class Visit> __device__ void for_each_index(std::size_t count, Visit visit) {
  for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < count;
       i += std::size_t{gridDim.x} * blockDim.x)
    visit(i);
}

/// The finaliser of SplitMix64.
__device__ std::uint64_t random_bits(std::uint64_t seed, std::uint64_t index) {
  std::uint64_t bits = ((seed << 48) + index + 1) * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

__global__ void random_bytes(unsigned char *data, std::size_t count, std::uint64_t seed) {
  for_each_index(count, [=](std::size_t i) { data[i] = static_cast<unsigned char>(random_bits(seed, i)); });
}

__global__ void random_floats(float *data, std::size_t count, std::uint64_t seed) {
  for_each_index(
      count, [=](std::size_t i) { data[i] = static_cast<float>(random_bits(seed, i) >> 40) * 0x1p-23F - 1; });
}

__global__ void find_difference(const unsigned char *a, const unsigned char *b, std::size_t count,
                                int *found) {
  for_each_index(count, [=](std::size_t i) {
    if (a[i] != b[i])
      *found = 1;
  });
}

/// The data is zeros, so this never writes; the compiler cannot know that.
__global__ void read_all(uint4 *data, std::size_t count) {
  unsigned seen = 0;
  for_each_index(count, [&](std::size_t i) { seen |= data[i].x; });
  if (seen != 0)
    data->y = seen;
}

class Timer {
public:
  Timer() : displacer_bytes_(3 * l2_bytes()), displacer_(displacer_bytes_) {
    check(cudaMemset(displacer_.get(), 0, displacer_bytes_));
    check(cudaEventCreate(&start_));
    check(cudaEventCreate(&stop_));
  }
  Timer(const Timer &) = delete;
  Timer &operator=(const Timer &) = delete;
  ~Timer() {
    cudaEventDestroy(start_);
    cudaEventDestroy(stop_);
  }

  double time_us(const Job &job) {
    read_all<<<grid, block>>>(displacer_.get<uint4>(), displacer_bytes_ / sizeof(uint4));
    check(cudaEventRecord(start_));
    job();
    check(cudaEventRecord(stop_));
    check(cudaEventSynchronize(stop_));
    float milliseconds = 0;
    check(cudaEventElapsedTime(&milliseconds, start_, stop_));
    return 1000.0 * milliseconds;
  }

private:
  static std::size_t l2_bytes() {
    int bytes = 0;
    check(cudaDeviceGetAttribute(&bytes, cudaDevAttrL2CacheSize, 0));
    return bytes;
  }

  std::size_t displacer_bytes_;
  Memory displacer_;
  cudaEvent_t start_ = nullptr;
  cudaEvent_t stop_ = nullptr;
};

} // namespace

std::vector<double> median_us(const std::vector<Job> &jobs, int repeats) {
  Timer timer;
  for (const Job &job : jobs)
    timer.time_us(job);
  std::vector<std::vector<double>> times(jobs.size());
  for (int repeat = 0; repeat < repeats; ++repeat)
    for (std::size_t i = 0; i < jobs.size(); ++i)
      times[i].push_back(timer.time_us(jobs[i]));
  std::vector<double> medians;
  for (std::vector<double> &samples : times) {
    std::sort(samples.begin(), samples.end());
    medians.push_back(samples[samples.size() / 2]);
  }
  return medians;
}

void synchronize() { check(cudaDeviceSynchronize()); }

void fill_random_bits(void *data, std::size_t bytes, std::uint64_t seed) {
  random_bytes<<<grid, block>>>(static_cast<unsigned char *>(data), bytes, seed);
  check(cudaGetLastError());
}

void fill_random_floats(float *data, std::size_t count, std::uint64_t seed) {
  random_floats<<<grid, block>>>(data, count, seed);
  check(cudaGetLastError());
}

bool same_bits(const void *a, const void *b, std::size_t bytes) {
  const Memory flag(sizeof(int));
  check(cudaMemset(flag.get(), 0, sizeof(int)));
  find_difference<<<grid, block>>>(static_cast<const unsigned char *>(a),
                                   static_cast<const unsigned char *>(b), bytes, flag.get<int>());
  check(cudaGetLastError());
  int found = 0;
  check(cudaMemcpy(&found, flag.get(), sizeof found, cudaMemcpyDeviceToHost));
  return found == 0;
}

void copy(void *to, const void *from, std::size_t bytes) {
  check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice));
}

} // namespace gridfold::bench
