// The built-in policies that know nothing of speed.
#include <gridfold/analysis/policy.h>

#include "analysis/device/bounds.h"
#include "analysis/launch/planner.h"
#include "analysis/skeletons/catalogue.h"
#include "support/error.h"
#include "support/text.h"

namespace gridfold {
namespace {

/// One 16-byte access for each thread, or as near to that as fits.
int one_access(const KernelModel &kernel, const DeviceProfile &device, const LaunchConstraints &constraints) {
  const int least = analysis::allowed_blocks(kernel.traits(), device, constraints).least;
  for (int items = kernel.traits().vector_width; items > 0; items /= 2)
    if (analysis::resident_blocks(kernel, device, constraints, least, items) > 0)
      return items;
  analysis::refuse_kernel(kernel, device, constraints);
}

/// A launch with a block for each tile, as far as the device allows.
Launch covering(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n, int block, int items,
                std::string reason) {
  return {block, std::min(kernel.grid(n, block, items), device.max_grid), items, std::move(reason)};
}

} // namespace

Launch accelerate_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                         const LaunchConstraints &constraints) {
  const analysis::BlockRange range = analysis::allowed_blocks(kernel.traits(), device, constraints);
  int best = 0;
  int most_threads = 0;
  for (int block = range.least; block <= range.most; block += analysis::warp_size)
    if (const int threads = block * analysis::resident_blocks(kernel, device, constraints, block, 1);
        threads > most_threads) {
      best = block;
      most_threads = threads;
    }
  if (best == 0)
    analysis::refuse_kernel(kernel, device, constraints);

  Launch launch = covering(kernel, device, n, best, 1,
                           fmt::format("the smallest block that reaches {} threads on an SM", most_threads));
  const std::int64_t resident = std::int64_t{most_threads} / best * device.sm_count;
  if (launch.grid <= resident)
    return launch;
  if (analysis::skeleton_of(kernel.traits()).valid_grids(kernel.traits(), launch.grid).least > resident) {
    launch.reason += "; the skeleton needs a block for each tile, so the grid is not capped";
  } else {
    launch.grid = resident;
    launch.reason += "; the grid stops at the resident blocks";
  }
  return launch;
}

Launch max_occupancy_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                            const LaunchConstraints &constraints) {
  const int items = one_access(kernel, device, constraints);
  const BestBlock best = kernel.best_block(items);
  return covering(kernel, device, n, best.block, items,
                  fmt::format("the occupancy query's block, of which {} fill the device", best.min_grid));
}

Policy preferred_policy(double ratio) {
  analysis::check_ratio("policy preferred", ratio);
  return [ratio](const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                 const LaunchConstraints &constraints) {
    const int items = one_access(kernel, device, constraints);
    analysis::BlockRange range = analysis::allowed_blocks(kernel.traits(), device, constraints);
    while (analysis::resident_blocks(kernel, device, constraints, range.most, items) == 0)
      range.most -= analysis::warp_size;
    const std::vector<int> sizes = analysis::preferred_blocks(device, range.least, range.most);
    const auto spell = [](int block) { return std::to_string(block); };
    return covering(kernel, device, n, analysis::pick_preferred(sizes, ratio, range.most), items,
                    sizes.empty() ? "the largest feasible block, since none divides an SM's threads"
                                  : fmt::format("ratio {} among the blocks that divide an SM's threads: {}",
                                                ratio, join(sizes, spell)));
  };
}

Policy fixed_policy(int block, int items_per_thread, std::int64_t grid, int layout) {
  return
      [=](const KernelModel &kernel, const DeviceProfile &device, std::int64_t n, const LaunchConstraints &) {
        Launch launch =
            grid == 0 ? covering(kernel.layout(layout), device, n, block, items_per_thread,
                                 "the block and the items are fixed")
                      : Launch{block, grid, items_per_thread, "the block, the items and the grid are fixed"};
        launch.layout = layout;
        return launch;
      };
}

} // namespace gridfold
