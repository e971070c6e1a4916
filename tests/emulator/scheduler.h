#pragma once

#include "tests/emulator/machine.h"

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>

namespace gridfold::emulator {

struct KernelLaunch {
  Entry entry;
  const void *arguments;
  std::int64_t grid;
  int block;
  std::size_t shared_bytes;
  /// The blocks that start together.
  int cluster;
  /// Whether these bytes lie in one allocation.
  std::function<bool(const void *, std::size_t)> is_allocated;
};

/// Runs a launch with each thread as a fiber. The seed decides how many blocks are resident, the order in
/// which they start, and how their warps and lanes interleave. Returns what went wrong, or nothing: a
/// deadlock, a stray access, a warp operation that some lanes skip, or a write beyond the launch's shared
/// memory.
std::string run_launch(const KernelLaunch &launch, std::uint64_t seed);

} // namespace gridfold::emulator
