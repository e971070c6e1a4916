// What a page shows of each kernel, gathered by asking it as a policy would.
#pragma once

#include <gridfold/analysis/plan.h>
#include <gridfold/analysis/sweep.h>

namespace gridfold::tool {

struct Study {
  struct Pick {
    std::string policy;
    Launch launch;
    Occupancy occupancy;
    std::size_t smem;
  };

  struct Point {
    int block;
    std::size_t smem;
    Occupancy occupancy;
  };

  /// Empty in a plan, which has only one.
  std::string program;
  DeviceProfile device;
  KernelTraits traits;
  std::int64_t elements = 0;
  /// In a plan: what it runs over, when, and whether that is a guess.
  std::string work;
  /// Each in words. The picks and the charts are of one, which is the first pick's.
  std::vector<std::string> layouts;
  std::vector<Pick> picks;
  /// The resources and each block size, at the first pick's items per thread.
  Resources resources;
  std::vector<Point> curve;
  /// Null if it was not measured. It points into a sweep, which must outlive this.
  const KernelSweep *measured = nullptr;
};

struct Report {
  /// A plan's, or a sweep's fastest variants.
  std::vector<std::string> totals;
  std::vector<Study> studies;
};

/// `replan` plans the same program and sizes with another policy.
Report study_plan(const Plan &plan, const std::function<void(const Policy &)> &replan,
                  const std::vector<Sweep> &sweeps);

Report study_sweep(const Sweep &sweep);

/// A line for each.
std::vector<std::string> describe_fastest_variants(const Sweep &sweep);

} // namespace gridfold::tool
