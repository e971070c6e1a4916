#pragma once

#include "tests/runtime/cuda/caller.h"

#include <mutex>

namespace gridfold::test {

/// A target's driver, and a note of its launches and of each time that the host waits for it.
class WatchedDriver {
public:
  /// A block and a grid.
  using Shape = std::pair<int, std::int64_t>;

  struct Seen {
    std::vector<Shape> launches;
    int waits = 0;
    int loads = 0;
  };

  static const runtime::Driver *table(const Target &target) {
    return target.is_emulator ? wrap<true>(target) : wrap<false>(target);
  }

  static Seen during(const std::function<void()> &action) {
    seen() = {};
    action();
    return seen();
  }

  static std::vector<Shape> shapes_of(const Plan &plan) {
    std::vector<Shape> shapes;
    shapes.reserve(plan.kernels.size());
    for (const KernelPlan &kernel : plan.kernels)
      shapes.emplace_back(kernel.block, kernel.grid);
    return shapes;
  }

private:
  static Seen &seen() {
    static Seen notes;
    return notes;
  }

  static void note(const std::function<void(Seen &)> &change) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    change(seen());
  }

  template <bool IsEmulator> static const runtime::Driver *wrap(const Target &target) {
    static const runtime::Driver &real = gpu_of(target.device).context->driver();
    static const runtime::Driver watched = [] {
      runtime::Driver driver = real;
      driver.cuLaunchKernel = [](CUfunction function, unsigned grid, unsigned y, unsigned z, unsigned block,
                                 auto... rest) {
        note([&](Seen &notes) { notes.launches.emplace_back(block, grid); });
        return real.cuLaunchKernel(function, grid, y, z, block, rest...);
      };
#define GRIDFOLD_WATCH(name, count)                                                                          \
  driver.name = [](auto... arguments) {                                                                      \
    note([](Seen &notes) { ++notes.count; });                                                                \
    return real.name(arguments...);                                                                          \
  }
      GRIDFOLD_WATCH(cuStreamSynchronize, waits);
      GRIDFOLD_WATCH(cuEventSynchronize, waits);
      GRIDFOLD_WATCH(cuModuleLoadData, loads);
#undef GRIDFOLD_WATCH
      return driver;
    }();
    return &watched;
  }
};

} // namespace gridfold::test
