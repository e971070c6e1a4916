// The default policy's model of a launch's time. docs/planning.md gives it in words.
#pragma once

#include <gridfold/analysis/policy.h>

#include <array>

namespace gridfold::analysis {

/// Times are in µs, and work is in instructions. `gridfold-fit` finds the values from sweeps.
struct SpeedConstants {
  /// The time of an empty kernel, which changes no choice.
  double launch;
  /// A tile's wait for memory.
  double latency;
  /// An instruction's time when a warp runs alone, and its share of a busy SM's time.
  double serial;
  double issue;
  /// The work for each item beside the program's own, for each row of accesses, for shuffling a word of the
  /// accumulator, and for starting a warp.
  double item_work;
  double row_work;
  double word_work;
  double warp_work;
  /// The share of the peak bandwidth that can be had, and the most that one SM moves, in bytes per µs.
  double efficiency;
  double sm_bandwidth;
  /// For starting a block, and for each word of the total that it posts.
  double dispatch;
  double dispatch_word;
  /// The power of the norm that blends the bounds: 1 adds them, and a high one takes the greatest.
  double blend;
  /// The loss while an SM's only block starts or drains.
  double drain;
  /// For each row of the last chunk, if that is not full.
  double partial_row;
  /// For blocks to meet at all; for each further step that this takes; and for each word in such a step.
  double meet;
  double step;
  double step_word;
};

const SpeedConstants &fitted_constants(Skeleton skeleton);

/// What is to be launched.
struct Workload {
  const KernelTraits &kernel;
  const DeviceProfile &device;
  std::int64_t n;
};

struct Estimate {
  double microseconds;
  /// What most of the time goes to, such as "memory".
  const char *bound;
};

/// `resident` is the blocks that an SM holds.
Estimate estimate(const SpeedConstants &constants, const Workload &work, const Launch &launch, int resident);

/// The block sizes that sweeps try, of which the default policy weighs some.
inline constexpr std::array usual_blocks{32, 64, 96, 128, 160, 192, 256, 288, 384, 512, 544, 640, 768, 1024};

/// The grids worth trying for a fold: few enough blocks for one to fold their totals quickly.
std::vector<std::int64_t> capped_grids(const DeviceProfile &device, std::int64_t tiles, int resident);

/// The launches that the default policy weighs for a number of items. `resident` gives the blocks on an SM
/// for a block size, or 0 to rule it out. `also` is one more size to weigh.
std::vector<Launch> candidate_launches(const Workload &work, int items, int also,
                                       const std::function<int(int block)> &resident);

/// The default policy, with other constants.
Launch fastest_launch(const SpeedConstants &constants, const KernelModel &kernel, const DeviceProfile &device,
                      std::int64_t n, const LaunchConstraints &constraints);

} // namespace gridfold::analysis
