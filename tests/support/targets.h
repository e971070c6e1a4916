// One suite for the emulator and for a real GPU.
#pragma once

#include "tests/support/catch.h"

#include <gridfold/runtime/executable.h>

namespace gridfold::test {

struct Target {
  Device device;
  bool is_emulator;

  /// Most cases run a kernel once, and must not test its stand-in instead.
  Options options(Policy policy = throughput_policy) const {
    return {.backend = Backend::Cuda, .device = device, .policy = std::move(policy), .quick_start = false};
  }
};

inline const DeviceProfile h100 = DeviceProfile::named("h100");

/// From `--rng-seed`.
unsigned test_seed();

Target emulator_target();

/// With no GPU, this ends the process with the status that CTest reports as a skip. Catch2 2 cannot skip a
/// case.
Target gpu_target();

/// A launch to force on every kernel.
struct Forced {
  int block;
  int items;
  /// A scan's lag in tiles; for a map or a fold, a cap on the grid, with 0 for none.
  int blocks = 0;
};

/// Where a kernel cannot take this launch, it gets the nearest that it can.
Policy force(Forced launch);

} // namespace gridfold::test

// GPU cases are hidden, and run with `gridfold-tests [gpu]`.
#define GPU_TEST(name) TEST_CASE(name " (gpu)", "[.][gpu]")

#define GRIDFOLD_TARGET_TEST(function, name)                                                                 \
  static void function(const ::gridfold::test::Target &target);                                              \
  TEST_CASE(name " (emulator)") { function(::gridfold::test::emulator_target()); }                           \
  GPU_TEST(name) { function(::gridfold::test::gpu_target()); }                                               \
  static void function(const ::gridfold::test::Target &target)

/// A case that runs on the emulator and on the GPU. Its body sees `target`.
#define TARGET_TEST(name) GRIDFOLD_TARGET_TEST(INTERNAL_CATCH_UNIQUE_NAME(target_test), name)
