#include "analysis/tuning/sweep_space.h"

#include "analysis/launch/planner.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/skeletons/own.h"
#include "support/error.h"

#include <algorithm>
#include <array>
#include <bit>
#include <set>

namespace gridfold::analysis {
namespace {

/// Starting more blocks than this takes milliseconds by itself.
constexpr std::int64_t most_blocks = 1 << 21;

/// The first two are far apart, and so tell whether the others are worth a try.
std::vector<std::int64_t> grids_to_try(const Workload &work, int block, int items, int resident,
                                       std::span<const std::int64_t> given) {
  const Description &skeleton = skeleton_of(work.kernel);
  std::set<std::int64_t> grids;
  const std::int64_t tiles = skeleton.tiles(work.kernel, work.n, block, items);
  // Where a grid may exceed the tiles, what is given is the lag.
  const bool lags = skeleton.valid_grids(work.kernel, tiles).most > tiles;
  for (const std::int64_t grid : given)
    grids.insert(lags || grid == 0 ? tiles + std::min(grid, tiles) : std::min(grid, tiles));
  if (given.empty()) {
    grids = skeleton.sweep_grids(work, block, items, resident);
    std::erase_if(grids, [](std::int64_t grid) { return grid > most_blocks; });
  }
  std::vector<std::int64_t> order(grids.begin(), grids.upper_bound(work.device.max_grid));
  if (order.size() > 2) {
    std::swap(order[1], order[order.size() / (lags ? 2 : 3)]);
    std::swap(order[0], lags ? order[0] : order.back());
  }
  return order;
}

} // namespace

void check_axes(const SweepAxes &axes, const DeviceProfile &device) {
  for (const int block : axes.blocks)
    if (block < 1 || block > device.max_threads_per_block || block % warp_size != 0)
      fail(ErrorKind::InvalidArgument,
           "sweep: a block must be a multiple of {0} from {0} to {1}, but one is {2}", warp_size,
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

LaunchConstraints narrowed(LaunchConstraints constraints, const KernelTraits &kernel) {
  if (const int most = own::max_block.of<int>(kernel); most > 0) {
    constraints.min_block = std::max(constraints.min_block, own::min_block.of<int>(kernel));
    constraints.max_block = std::min(constraints.max_block, most);
  }
  return constraints;
}

std::vector<Launch> sweep_space(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                                const LaunchConstraints &constraints, const SweepAxes &axes) {
  std::vector<Launch> launches;
  for (int index = 0; index < kernel.layouts(); ++index) {
    const KernelModel &own = kernel.layout(index);
    const Workload work{own.traits(), device, n};
    // From the most items down, so that a fast variant comes early and the slow ones are known for slow.
    for (int items = own.traits().max_items; items > 0; items /= 2) {
      if (!axes.items.empty() && std::ranges::count(axes.items, items) == 0)
        continue;
      std::set<int> blocks(axes.blocks.begin(), axes.blocks.end());
      if (blocks.empty()) {
        blocks = skeleton_of(own.traits()).sweep_blocks(work, items);
        blocks.insert(own.best_block(items).block);
      }
      for (const int block : blocks)
        if (const int resident = resident_blocks(own, device, constraints, block, items); resident > 0)
          for (const std::int64_t grid : grids_to_try(work, block, items, resident, axes.grids))
            launches.push_back({block, grid, items, "", index});
    }
  }
  return launches;
}

} // namespace gridfold::analysis
