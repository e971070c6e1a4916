// The default policy's model of a launch's time. docs/planning.md gives it in words.
#pragma once

#include "analysis/launch/speed_constants.h"
#include "analysis/skeletons/description.h"

namespace gridfold::analysis {

struct Estimate {
  double microseconds;
  /// What most of the time goes to, such as "memory".
  const char *bound;
};

/// The default policy weighs each power of two of items per thread up to this.
int most_weighed_items(const KernelTraits &kernel);

/// One layout of one kernel, at one size.
class SpeedModel {
public:
  explicit SpeedModel(const Workload &workload, const ConstantTable &table = shipped_constants());

  /// All that the model needs of a launch. No constant has a part in it.
  struct Point {
    Demand demand;
    int block;
    int items;
    /// The blocks that an SM holds.
    int resident;
    /// A thread's local memory, or 0 before it is compiled.
    std::size_t local_bytes = 0;
  };

  Point point(const Launch &launch, int resident, std::size_t local_bytes) const;
  Estimate estimate(const Point &point, const SpeedConstants &c) const;
  Estimate estimate(const Launch &launch, int resident, std::size_t local_bytes) const {
    return estimate(point(launch, resident, local_bytes), constants);
  }

  /// Roughly what a variant will take, so that few need be compiled.
  double registers(int items, const SpeedConstants &c) const;

  /// The launches that the default policy weighs for a number of items. `resident` gives the blocks on an SM
  /// for a block size, or 0 to rule it out. `also` is one more size to weigh.
  std::vector<Launch> candidates(int items, int also, llvm::function_ref<int(int block)> resident) const;

  const Workload work;
  const Description &skeleton;
  const SpeedConstants constants;

private:
  /// The instructions that one item adds to a kernel's code.
  double item_code(const SpeedConstants &c) const;
  /// What a tile takes beyond the skeleton's own count, for the way that it is compiled.
  double compiled_work(const Point &point, const SpeedConstants &c) const;

  // From the kernel's traits, which are slow to look up.
  double loop_cost_;
  double long_calls_;
  bool diverges_;
  double gathers_;
  double strides_;
  double span_bytes_;
  double spaced_bytes_;
};

} // namespace gridfold::analysis
