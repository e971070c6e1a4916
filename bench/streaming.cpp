// Times host data on its way through a GPU, beside the driver's own copies.
// usage: gridfold-streaming-bench [MIB], where the long scan has that much input; by default 32768.
#include "runtime/cuda/gpu.h"
#include "support/parallel.h"

#include <gridfold/gridfold.h>

#include <fmt/core.h>

#include <chrono>
#include <cstring>

using namespace gridfold;

namespace {

constexpr const char *fused_scan = "input xs: f32[n]\n"
                                   "ys = map(scanl1(map(xs, x => x * x), add), sqrt)\n"
                                   "output ys";

/// In seconds: the first time, and the best of the others.
std::pair<double, double> times_of(int repeats, const std::function<void()> &work) {
  std::vector<double> times;
  for (int i = 0; i <= repeats; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    times.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return {times[0], *std::min_element(times.begin() + 1, times.end())};
}

float sample_at(std::size_t i) { return static_cast<float>(i % 1021) / 1024; }

class Bench {
public:
  explicit Bench(const Device &device)
      : device_(device), context_(detail::Access::impl(device)->context), driver_(context_->driver()),
        up_(device.create_stream()), down_(device.create_stream()) {}

  void copies(std::size_t bytes) const {
    const Array pageable = filled(bytes, false);
    const Array pinned = filled(bytes, true);
    const Array there = pageable.to_device(up_);
    const auto by_driver = [&](const Array &host) {
      upload(there, host);
      up_.synchronize();
    };
    fmt::print("{} MiB to the device\n", bytes >> 20);
    report("the driver, from pinned memory", bytes, times_of(4, [&] { by_driver(pinned); }));
    report("the driver, from pageable memory", bytes, times_of(4, [&] { by_driver(pageable); }));
    report("gridfold, from pageable memory", bytes, times_of(4, [&] { pageable.to_device(up_); }));
    report("gridfold, back to new pageable memory", bytes, times_of(4, [&] { there.to_host(up_); }));
    require(std::memcmp(pageable.to_device(up_).to_host().data(), pageable.data(), bytes) == 0, "a copy");
  }

  /// Bytes a second in each direction.
  double both_ways(std::size_t bytes) const {
    constexpr std::size_t rounds = 8;
    const std::array hosts{filled(bytes, true), filled(bytes, true)};
    const std::array theres{hosts[0].to_device(up_), hosts[1].to_device(down_)};
    const auto times = times_of(2, [&] {
      for (std::size_t round = 0; round < rounds; ++round) {
        upload(theres[0], hosts[0]);
        const runtime::Current current(*context_);
        driver_.check(driver_.cuMemcpyDtoHAsync(hosts[1].data(), runtime::to_address(theres[1].data()), bytes,
                                                static_cast<CUstream>(down_.native())),
                      "copy");
      }
      up_.synchronize();
      down_.synchronize();
    });
    fmt::print("{} MiB each way at once\n", (rounds * bytes) >> 20);
    report("the driver, with pinned memory", rounds * bytes, times);
    return static_cast<double>(rounds * bytes) / times.second;
  }

  void scan(std::size_t bytes, bool is_pinned, std::size_t limit, double peer) const {
    const Array xs = filled(bytes, is_pinned);
    const Array ys = filled(bytes, is_pinned);
    const Executable limited(parse(fused_scan),
                             {.device = device_, .quick_start = false, .device_memory = limit});
    device_.trim();
    std::size_t peak = 0;
    const SplitOptions options{.sinks = {{ys}}, .progress = [&](const Progress &) {
                                 peak = std::max(peak, device_.memory_usage().reserved);
                               }};
    const auto times = times_of(2, [&] { run_split(limited, "n", {xs}, options); });
    fmt::print("a fused scan of {} MiB of {} memory, under a limit of {} MiB\n", bytes >> 20,
               is_pinned ? "pinned" : "pageable", limit >> 20);
    report("gridfold", bytes, times);
    fmt::print("  {:.0f}% of the driver's copies both ways; the pool reached {} MiB\n",
               100 * static_cast<double>(bytes) / times.second / peer, peak >> 20);

    const auto head = static_cast<std::int64_t>(std::min(bytes, limit) / sizeof(float));
    const Executable single(parse(fused_scan), {.device = device_, .quick_start = false});
    const Array expected = single.run({xs.strided({head}, {1})}).outputs()[0].to_host();
    require(std::memcmp(expected.data(), ys.data(), head * sizeof(float)) == 0, "the start of the scan");
    double period = 0;
    for (std::size_t i = 0; i < 1021; ++i)
      period += sample_at(i) * sample_at(i);
    const double last = static_cast<const float *>(ys.data())[ys.size() - 1];
    require(std::abs((last * last / (period * static_cast<double>(ys.size()) / 1021)) - 1) < 0.01, "its end");
  }

  void overheads() const {
    const Array xs = filled(1 << 16, false).to_device(up_);
    fmt::print("a split run of 64 KiB that is on the device\n");
    for (const char *operation : {"sum(xs)", "scanl1(xs, add)"}) {
      const Executable executable(parse(fmt::format("input xs: f32[n]\nys = {}\noutput ys", operation)),
                                  {.device = device_, .quick_start = false});
      for (const std::int64_t pieces : {1, 16})
        fmt::print("  {:16} in {:2} pieces: {:6.0f} us\n", operation, pieces,
                   1e6 * times_of(5, [&] {
                           run_split(executable, "n", {xs}, {.piece = xs.size() / pieces});
                         }).second);
    }
  }

private:
  static void require(bool holds, std::string_view what) {
    if (!holds)
      throw std::runtime_error(fmt::format("{} is wrong", what));
  }

  static void report(std::string_view what, std::size_t bytes, const std::pair<double, double> &times) {
    fmt::print("  {:40} {:8.1f} ms {:6.1f} GB/s   (first {:.1f} ms)\n", what, times.second * 1e3,
               static_cast<double>(bytes) / times.second / 1e9, times.first * 1e3);
    std::fflush(stdout);
  }

  Array filled(std::size_t bytes, bool is_pinned) const {
    std::shared_ptr<void> memory = is_pinned ? nullptr : runtime::host_memory(bytes);
    if (is_pinned) {
      const runtime::Current current(*context_);
      void *start = nullptr;
      driver_.check(driver_.cuMemHostAlloc(&start, bytes, 0), "pin host memory");
      memory = {start, [context = context_](void *pinned) {
                  context->clean_up([&](const runtime::Driver &driver) { driver.cuMemFreeHost(pinned); });
                }};
    }
    constexpr std::size_t run = 1 << 22;
    const std::size_t count = bytes / sizeof(float);
    parallel_for((count + run - 1) / run, [&](std::size_t part) {
      for (std::size_t i = part * run; i < std::min(count, (part + 1) * run); ++i)
        static_cast<float *>(memory.get())[i] = sample_at(i);
    });
    return Array::borrow_host(Primitive::F32, {static_cast<std::int64_t>(count)}, {memory.get()}, memory);
  }

  void upload(const Array &there, const Array &host) const {
    const runtime::Current current(*context_);
    driver_.check(driver_.cuMemcpyHtoDAsync(runtime::to_address(there.data()), host.data(),
                                            host.size() * sizeof(float), static_cast<CUstream>(up_.native())),
                  "copy");
  }

  Device device_;
  std::shared_ptr<const runtime::Context> context_;
  const runtime::Driver &driver_;
  Stream up_;
  Stream down_;
};

} // namespace

int main(int argc, char **argv) try {
  const std::size_t bytes = (argc > 1 ? std::stoull(argv[1]) : 32768) << 20;
  const Bench bench(Device::open());
  bench.copies(bytes / 32);
  bench.overheads();
  const double peer = bench.both_ways(bytes / 32);
  bench.scan(bytes, false, bytes / 16, peer);
  bench.scan(bytes / 8, true, bytes / 16, peer);
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
