// Checks and times one case on the device.
#pragma once

#include "bench/cases.h"

#include <string>

namespace gridfold::bench {

constexpr int reruns = 20;

struct Row {
  std::string name;
  double ours_us = 0;
  /// 0 if the case has no peer, or moves no data.
  double peer_us = 0;
  double copy_us = 0;

  // Only for a case that is timed on the device:
  int log2_size = 0;
  std::size_t bytes = 0;
  std::size_t scratch_bytes = 0;
  /// Of `reruns`, how many gave the first run's bits.
  int ours_identical = 0;
  int peer_identical = 0;
};

/// Throws if a result is wrong.
Row run_contest(const Case &bench_case, int log2_size, int repeats);

} // namespace gridfold::bench
