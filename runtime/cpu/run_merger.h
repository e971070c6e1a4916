#pragma once

#include "runtime/cpu/sort_keys.h"

namespace gridfold::runtime::cpu {

/// Merges two rising runs of a column, which meet at `middle`. Of equals, the earlier slot comes first.
class RunMerger {
public:
  /// It starts with what goes to the slot `start`.
  RunMerger(const KeyOrder &order, const char *column, std::int64_t first, std::int64_t middle,
            std::int64_t end, std::int64_t start);

  /// The slots that come next: at least one, and at most so many.
  std::span<const std::int64_t> next(std::int64_t most);

private:
  static constexpr std::int64_t longest = 1024;

  const KeyOrder &order_;
  const char *column_;
  std::int64_t middle_;
  std::int64_t end_;
  /// The next slot of each run.
  std::int64_t left_;
  std::int64_t right_;
  std::array<std::int64_t, longest> sources_;
};

} // namespace gridfold::runtime::cpu
