// Cases that are timed by the host's clock.
#pragma once

#include "bench/contest.h"

namespace gridfold::bench {

struct HostCase {
  std::string_view name;
  /// It leaves the row's name empty.
  Row (*run)(int repeats);
  /// What `peer_us` is the time of, if anything.
  std::string_view peer;
  bool needs_gpu;
};

std::span<const HostCase> host_cases();

} // namespace gridfold::bench
