// A CUDA driver that runs on the CPU, so that the real runtime and the real kernels are tested with no GPU.
// It looks like an H100. Work runs at once, under the rules in streams.h.
#pragma once

#include "runtime/cuda/driver.h"
#include "tests/emulator/host_compiler.h"

#include <gridfold/runtime/device.h>

#include <cstdint>

namespace gridfold::emulator {

const runtime::Driver &driver();

/// A new device, with a context and a pool of its own. Its kernels go through NVRTC too, for their resources,
/// unless `GRIDFOLD_ASSUME_RESOURCES` is set.
Device open(const Mutation &mutation = {}, const runtime::Driver &table = driver());

/// What events say that a launch took. It is made up, and only gives tests of timing something to find.
constexpr double launch_microseconds(int block, std::int64_t grid) {
  return 2 + (block / 32.0) + static_cast<double>(grid);
}

/// Each launch takes the next seed, starting here.
void seed_schedules(std::uint64_t seed);

} // namespace gridfold::emulator
