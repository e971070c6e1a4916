#include "tests/support/targets.h"

#include "tests/emulator/emulator.h"

#if __has_include(<catch2/catch_get_random_seed.hpp>)
#include <catch2/catch_get_random_seed.hpp>
#define GRIDFOLD_TEST_SEED Catch::getSeed()
#else
#define GRIDFOLD_TEST_SEED Catch::rngSeed()
#endif

#include <algorithm>
#include <cstdlib>
#include <iostream>

namespace gridfold::test {

unsigned test_seed() { return GRIDFOLD_TEST_SEED; }

Target emulator_target() {
  static const Device device = emulator::open();
  // Each case sees the same schedules, whichever ran before it. `--rng-seed` picks others.
  emulator::seed_schedules(test_seed());
  return {device, true};
}

Target cpu_target(bool is_native) {
  return {emulator_target().device, true, CpuOptions{.is_native = is_native}};
}

Target gpu_target() {
  if (Device::count() == 0) {
    std::cout << "skipped: this machine has no GPU" << '\n' << std::flush;
    std::_Exit(77);
  }
  return {Device::open(), false};
}

Policy force(Forced launch) {
  return
      [launch](const KernelModel &whole, const DeviceProfile &, std::int64_t n, const LaunchConstraints &) {
        const int layout = launch.layout % whole.layouts();
        const KernelModel &kernel = whole.layout(layout);
        const int items = std::min(launch.items, kernel.traits().max_items);
        int block = std::max(launch.block, kernel.traits().least_block);
        while (kernel.occupancy(block, items).active_blocks == 0)
          block -= 32;
        std::int64_t grid = kernel.grid(n, block, items);
        if (kernel.traits().skeleton == Skeleton::Scan)
          grid += launch.blocks;
        else if (launch.blocks > 0)
          grid = std::min<std::int64_t>(grid, launch.blocks);
        return Launch{block, grid, items, "forced", layout};
      };
}

} // namespace gridfold::test
