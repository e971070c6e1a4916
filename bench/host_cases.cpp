#include "bench/host_cases.h"

#include "bench/data.h"
#include "bench/peers.h"

#include <gridfold/runtime/cuda_kernel.h>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>

namespace gridfold::bench {
namespace {

using Call = std::function<void(std::int64_t number)>;

/// Each call's median time over batches, which take turns. `settle` runs after each batch, and is not timed.
std::vector<double>
median_call_us(const std::vector<Call> &calls, int batch, int repeats, const Job &settle = [] {}) {
  std::vector<std::vector<double>> times(calls.size());
  for (int repeat = 0; repeat < repeats; ++repeat) {
    for (std::size_t i = 0; i < calls.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      for (std::int64_t call = 0; call < batch; ++call)
        calls[i]((call * repeats) + repeat);
      const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start;
      times[i].push_back(time.count() / batch);
      settle();
    }
  }
  std::vector<double> medians;
  for (std::vector<double> &samples : times) {
    std::ranges::sort(samples);
    medians.push_back(samples[samples.size() / 2]);
  }
  return medians;
}

Row plan_launch(int repeats) {
  const CudaKernel kernel =
      CudaKernel::from_resources({.registers = 40, .static_smem = 512}, DeviceProfile::named("h100"));
  const SharedBytes smem{.per_thread = 12.5, .per_block = 256};
  const LaunchBounds bounds = kernel.bounds({.smem = smem});
  const Call from_bounds = [&](std::int64_t number) {
    const std::int64_t n = number * 1'003;
    if (const KernelLaunch launch = bounds.launch(n); std::int64_t{launch.grid} * launch.block < n)
      throw std::runtime_error("plan: a launch does not cover its elements");
  };
  const Call from_query = [&](std::int64_t) {
    if (kernel.best_block(smem).block == 0)
      throw std::runtime_error("plan: the query finds no block");
  };
  return {.name = {},
          .ours_us = median_call_us({from_bounds}, 100'000, repeats)[0],
          .peer_us = median_call_us({from_query}, 2'000, repeats)[0]};
}

/// Unless `IsBound`, each call checks and binds its arrays anew.
template <bool IsBound> Row launch_kernel(int repeats) {
  constexpr int n = 1024;
  // The driver's queue holds this many, so no call waits for the device.
  constexpr int batch = 200;
  const Executable program =
      compile([](Vector<float> xs) { return map(xs, [](auto x) { return 2 * x; }); }, on_gpu);
  const std::vector inputs{random_input<float>(n, 1)};
  const std::vector outputs{allocate<float>({n})};
  Execution bound = program.bind(inputs, outputs);
  const Call ours = [&](std::int64_t) {
    if constexpr (IsBound)
      bound.launch();
    else
      program.run(inputs, outputs);
  };
  const Call peer = [bare = bare_launch(data<float>(inputs[0]), data<float>(outputs[0]), n)](std::int64_t) {
    bare();
  };
  std::vector<float> doubled = Buffer<float>(inputs[0]).to_vector();
  for (float &x : doubled)
    x *= 2;
  for (const Call &call : {ours, peer}) {
    fill_random_bits(outputs[0].data(), n * sizeof(float), 99);
    call(0);
    if (Buffer<float>(outputs[0]).to_vector() != doubled)
      throw std::runtime_error("launch: a result is wrong");
  }
  const std::vector<double> times = median_call_us({ours, peer}, batch, 5 * repeats, synchronize);
  return {.name = {}, .ours_us = times[0], .peer_us = times[1]};
}

/// A chain of that many array operations, each of which reads the one before. Every tenth is a fold or a
/// scan, so that the kernels grow in number too.
std::string chain_of(int operations) {
  std::string text = "input a0: i32[n]\n";
  for (int i = 1; i <= operations; ++i) {
    if (i % 20 == 10)
      text += fmt::format("a{} = scanl1(a{}, add)\n", i, i - 1);
    else if (i % 20 == 0)
      text += fmt::format("s{0} = fold(a{1}, 0, max)\na{0} = map(a{1}, x => x - s{0})\n", i, i - 1);
    else
      text += fmt::format("a{0} = map(a{1}, x => (x ^ {0}) * 3)\n", i, i - 1);
  }
  return text + fmt::format("output a{}\n", operations);
}

/// From the text to the fused kernels, printed.
template <int Operations> Row run_passes(int repeats) {
  const std::string text = chain_of(Operations);
  const DeviceProfile device = DeviceProfile::named("h100");
  const Call passes = [&](std::int64_t) {
    if (Executable(parse(text), {.backend = Backend::Interpreter}).emit(Stage::Fused, device).empty())
      throw std::runtime_error("passes: there is no listing");
  };
  return {.name = {}, .ours_us = median_call_us({passes}, 1, std::min(repeats, 5))[0]};
}

constexpr std::array on_host{HostCase{"launch", launch_kernel<false>, "a bare cuLaunchKernel", true},
                             HostCase{"launch-bound", launch_kernel<true>, "a bare cuLaunchKernel", true},
                             HostCase{"plan", plan_launch, "the occupancy query", false},
                             HostCase{"passes-1k", run_passes<1'000>, "", false},
                             HostCase{"passes-3k", run_passes<3'000>, "", false},
                             HostCase{"passes-10k", run_passes<10'000>, "", false}};

} // namespace

std::span<const HostCase> host_cases() { return on_host; }

} // namespace gridfold::bench
