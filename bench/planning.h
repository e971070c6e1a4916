#pragma once

namespace gridfold::bench {

/// The host's microseconds for one launch's figures.
struct PlanningTimes {
  double from_bounds_us;
  /// By the optimal-block-size query, asked anew each time.
  double from_query_us;
};

/// It needs no GPU.
PlanningTimes time_planning(int repeats);

} // namespace gridfold::bench
