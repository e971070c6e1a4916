// One suite for the emulator, a real GPU and the CPU back end.
#pragma once

#include "tests/support/catch.h"

#include <gridfold/runtime/executable.h>

namespace gridfold::test {

struct Target {
  Device device;
  bool is_emulator;
  /// For the CPU back end, whose `device` and sizes are the emulator's.
  std::optional<CpuOptions> cpu = std::nullopt;

  /// Most cases run a kernel once, and must not test its stand-in instead.
  Options options() const {
    if (cpu)
      return {.backend = Backend::Cpu, .cpu = *cpu};
    return {.backend = Backend::Cuda, .device = device, .quick_start = false};
  }

  /// The CPU has no policies. It takes many threads and the least chunks instead.
  Options options(Policy policy) const {
    Options forced = options();
    forced.policy = std::move(policy);
    if (cpu)
      forced.cpu = {.threads = 7, .chunk = 64, .is_native = cpu->is_native};
    return forced;
  }
};

inline const DeviceProfile h100 = DeviceProfile::named("h100");

/// From `--rng-seed`.
unsigned test_seed();

Target emulator_target();
Target cpu_target(bool is_native);

/// With no GPU, this ends the process with the status that CTest reports as a skip. Catch2 2 cannot skip a
/// case.
Target gpu_target();

/// A launch to force on every kernel.
struct Forced {
  int block;
  int items;
  /// A scan's lag in tiles; for a map or a fold, a cap on the grid, with 0 for none.
  int blocks = 0;
  /// It counts round the kernel's layouts.
  int layout = 0;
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

#define GRIDFOLD_BACKEND_TEST(function, name)                                                                \
  static void function(const ::gridfold::test::Target &target);                                              \
  TEST_CASE(name " (cpu)", "[cpu]") { function(::gridfold::test::cpu_target(true)); }                        \
  TEST_CASE(name " (baseline cpu)", "[cpu]") { function(::gridfold::test::cpu_target(false)); }              \
  GRIDFOLD_TARGET_TEST(function, name)

/// The same, and on the CPU back end too: with all of the processor's instructions, and with none beyond its
/// baseline.
#define BACKEND_TEST(name) GRIDFOLD_BACKEND_TEST(INTERNAL_CATCH_UNIQUE_NAME(backend_test), name)
