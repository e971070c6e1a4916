// Ranks that are threads of one process, so that any number of them cost little.
#pragma once

#include <gridfold/runtime/split.h>

namespace gridfold::test {

struct RanksOutcome {
  /// Each rank's error, or "".
  std::vector<std::string> errors;
  /// The most bytes that a rank has given to the collectives.
  std::size_t most_sent = 0;
};

RanksOutcome on_ranks(int count, const std::function<void(const Ranks &)> &work);

struct Sharing {
  /// How much of each axis a rank gets, in proportion. A 0 gives it nothing.
  std::vector<int> weights = {1};
  std::int64_t piece = 0;
};

/// A rank's part of each input.
std::vector<Source> parts_of(const SplitAxes &axes, const std::vector<Array> &inputs, const Sharing &sharing,
                             int rank);

/// The outputs of a split run, put together again. It throws the ranks' error, which must be the same on all.
std::vector<Array> run_shared(const Executable &executable, const std::string &size,
                              const std::vector<Array> &inputs, const Sharing &sharing);

} // namespace gridfold::test
