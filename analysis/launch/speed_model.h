// The default policy's model of a launch's time. docs/planning.md gives it in words.
#pragma once

#include "analysis/skeletons/cost_model.h"

#include <array>

namespace gridfold::analysis {

struct Estimate {
  double microseconds;
  /// What most of the time goes to, such as "memory".
  const char *bound;
};

/// The block sizes that sweeps try, of which the default policy weighs some.
inline constexpr std::array usual_blocks{32, 64, 96, 128, 160, 192, 256, 288, 384, 512, 544, 640, 768, 1024};

/// One workload, of a skeleton that has a model.
class SpeedModel {
public:
  explicit SpeedModel(const Workload &workload);

  /// `resident` is the blocks that an SM holds.
  Estimate estimate(const SpeedConstants &constants, const Launch &launch, int resident) const;

  /// The launches that the default policy weighs for a number of items. `resident` gives the blocks on an SM
  /// for a block size, or 0 to rule it out. `also` is one more size to weigh.
  std::vector<Launch> candidates(int items, int also, const std::function<int(int block)> &resident) const;

  const Workload work;
  const Description &skeleton;
  const CostModel &cost;
};

} // namespace gridfold::analysis
