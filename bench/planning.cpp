#include "bench/planning.h"

#include <gridfold/runtime/cuda_kernel.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>

namespace gridfold::bench {
namespace {

/// `plan` gives the threads of a launch over n elements, and each call has another n.
template <class Plan> double median_call_us(int repeats, int calls, const Plan &plan) {
  std::vector<double> times;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    for (std::int64_t call = 0; call < calls; ++call)
      if (const std::int64_t n = (call * 1'000'003) + repeat; plan(n) < n)
        throw std::runtime_error("plan: a launch does not cover its elements");
    times.push_back(
        std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / calls);
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

} // namespace

PlanningTimes time_planning(int repeats) {
  const CudaKernel kernel =
      CudaKernel::from_resources({.registers = 40, .static_smem = 512}, DeviceProfile::named("h100"));
  const SharedBytes smem{.per_thread = 12.5, .per_block = 256};
  const LaunchBounds bounds = kernel.bounds({.smem = smem});
  const auto from_bounds = [&](std::int64_t n) {
    const KernelLaunch launch = bounds.launch(n);
    return std::int64_t{launch.grid} * launch.block;
  };
  const auto from_query = [&](std::int64_t n) {
    const int block = kernel.best_block(smem).block;
    return (n + block - 1) / block * block;
  };
  return {median_call_us(repeats, 100'000, from_bounds), median_call_us(repeats, 2'000, from_query)};
}

} // namespace gridfold::bench
