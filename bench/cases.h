#pragma once

#include "bench/timing.h"

#include <gridfold/runtime/executable.h>

#include <span>
#include <string_view>

namespace gridfold::bench {

/// One job, set up for gridfold and for its peer. Both read the same inputs and write the same output.
struct Contest {
  Executable ours;
  std::vector<Array> inputs;
  Array output;
  Job peer;
  /// Whether the output holds the right answer, by a plain computation on the host.
  std::function<bool()> is_right;
};

struct Case {
  std::string_view name;
  Contest (*set_up)(int n);
};

std::span<const Case> all_cases();

} // namespace gridfold::bench
