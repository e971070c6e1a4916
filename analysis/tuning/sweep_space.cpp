#include "analysis/tuning/sweep_space.h"

#include "analysis/launch/planner.h"
#include "analysis/launch/speed_model.h"
#include "analysis/skeletons/geometry.h"
#include "analysis/skeletons/layout.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

namespace gridfold::analysis {
namespace {

/// A scan's lags, as the share of the L2 cache that their reads and writes come to. One that prefetches
/// tries half of each.
constexpr std::array usual_lags{0.1, 0.2, 0.3, 0.4};
/// Starting more blocks than this takes milliseconds by itself.
constexpr std::int64_t most_blocks = 1 << 21;

std::set<std::int64_t> usual_grids(const KernelModel &kernel, const DeviceProfile &device, std::int64_t tiles,
                                   const Launch &shape, int resident) {
  const KernelTraits &traits = kernel.traits();
  std::set<std::int64_t> grids{tiles};
  if (traits.skeleton == Skeleton::Scan) {
    for (const double share : usual_lags)
      grids.insert(tiles + lag_within(traits.totals_ahead ? share : share / 2, traits, device,
                                      kernel.tile(shape.block, shape.items_per_thread), tiles));
  } else {
    constexpr std::int64_t many_waves = 32;
    grids.insert(std::min(tiles, many_waves * resident * device.sm_count));
    for (const std::int64_t grid : capped_grids(device, tiles, resident))
      grids.insert(grid);
  }
  std::erase_if(grids, [](std::int64_t grid) { return grid > most_blocks; });
  return grids;
}

std::set<std::int64_t> given_grids(Skeleton skeleton, std::int64_t tiles,
                                   std::span<const std::int64_t> given) {
  std::set<std::int64_t> grids;
  for (const std::int64_t grid : given)
    if (skeleton == Skeleton::Scan)
      grids.insert(tiles + std::min(grid, tiles));
    else
      grids.insert(grid == 0 ? tiles : std::min(grid, tiles));
  return grids;
}

} // namespace

void check_axes(const SweepAxes &axes, const DeviceProfile &device) {
  for (const int block : axes.blocks)
    if (block < 1 || block > device.max_threads_per_block || block % layout::warp_size != 0)
      fail(ErrorKind::InvalidArgument,
           "sweep: a block must be a multiple of {0} from {0} to {1}, but one is {2}", layout::warp_size,
           device.max_threads_per_block, block);
  for (const int items : axes.items)
    if (items < 1 || !std::has_single_bit(static_cast<unsigned>(items)))
      fail(ErrorKind::InvalidArgument, "sweep: items per thread must be a power of two, but one is {}",
           items);
  for (const std::int64_t grid : axes.grids)
    if (grid < 0 || grid > device.max_grid)
      fail(ErrorKind::InvalidArgument, "sweep: a grid must be from 0 to {}, but one is {}", device.max_grid,
           grid);
}

std::vector<Launch> sweep_space(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                                const LaunchConstraints &constraints, const SweepAxes &axes) {
  std::vector<Launch> launches;
  // From the most items down, so that a fast variant comes early and the slow ones are known for slow.
  for (int items = kernel.traits().max_items; items > 0; items /= 2) {
    if (!axes.items.empty() && std::ranges::count(axes.items, items) == 0)
      continue;
    std::set<int> blocks(axes.blocks.begin(), axes.blocks.end());
    if (blocks.empty()) {
      blocks.insert(usual_blocks.begin(), usual_blocks.end());
      blocks.insert(kernel.best_block(items).block);
    }
    for (const int block : blocks) {
      const int resident = resident_blocks(kernel, device, constraints, block, items);
      if (resident == 0)
        continue;
      const std::int64_t tiles = kernel.grid(n, block, items);
      for (const std::int64_t grid : axes.grids.empty()
                                         ? usual_grids(kernel, device, tiles, {block, 0, items, ""}, resident)
                                         : given_grids(kernel.traits().skeleton, tiles, axes.grids))
        if (grid <= device.max_grid)
          launches.push_back({block, grid, items, ""});
    }
  }
  return launches;
}

} // namespace gridfold::analysis
