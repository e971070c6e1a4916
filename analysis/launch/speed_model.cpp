#include "analysis/launch/speed_model.h"

#include "analysis/skeletons/catalogue.h"
#include "analysis/skeletons/parts.h"

#include <algorithm>
#include <cmath>

namespace gridfold::analysis {

SpeedModel::SpeedModel(const Workload &workload)
    : work(workload), skeleton(skeleton_of(work.kernel)),
      cost(*std::get<const CostModel *>(skeleton.cost(work))) {}

Estimate SpeedModel::estimate(const SpeedConstants &constants, const Launch &launch, int resident) const {
  // For a profile with no bandwidth: an H100's, in bytes per µs for each SM.
  constexpr double assumed_sm_share = 25'000;
  const SpeedConstants &c = constants;
  const KernelTraits &kernel = work.kernel;
  const int items = launch.items_per_thread;
  const double sms = work.device.sm_count;
  const auto n = static_cast<double>(work.n);
  const auto grid = static_cast<double>(cost.busy_blocks(work, launch));
  const std::int64_t length = work.n / rows_in(kernel, work.n);
  const auto bytes = static_cast<double>(cost.traffic(kernel));
  const double words = static_cast<double>(kernel.accumulator_bytes) / 4;
  const auto tiles = static_cast<double>(skeleton.tiles(kernel, work.n, launch.block, items));
  const double tile =
      std::min(static_cast<double>(skeleton.tile(kernel, launch.block, items)), static_cast<double>(length));
  const double instructions = cost.tile_work(c, kernel, items);

  // The busiest SM decides when the kernel ends.
  const double sm_blocks = std::ceil(std::min(grid, tiles) / sms);
  const double sm_tiles = std::ceil(tiles / std::min(grid, sms));
  const double at_once = std::min<double>(resident, sm_blocks);
  const double round = c.latency + (instructions * c.serial);
  const double peak =
      work.device.bandwidth > 0 ? static_cast<double>(work.device.bandwidth) / 1e6 : assumed_sm_share * sms;
  const std::array<Estimate, 4> bounds{
      {{std::max(n * bytes * cost.crowding(kernel, items) / (peak * c.efficiency),
                 sm_tiles * tile * bytes / c.sm_bandwidth),
        "memory"},
       {((sm_tiles * std::ceil(tile / (warp_size * items)) * instructions) +
         (sm_blocks * launch.block / warp_size * c.warp_work)) *
            c.issue,
        "instructions"},
       {((sm_tiles / at_once) - 1) * round, "latency"},
       {grid * (c.dispatch + (c.dispatch_word * words)), "starting blocks"}}};
  double norm = 0;
  for (const Estimate &bound : bounds)
    norm += std::pow(bound.microseconds, c.blend);
  const double drain = c.drain * (grid > tiles ? cost.drains_with_lag(kernel) : 1);
  const double steady = std::pow(norm, 1 / c.blend) * (sm_blocks > resident ? 1 + (drain / resident) : 1);

  // A last chunk that is not full goes row by row.
  const int row = warp_size * std::min(items, kernel.vector_width);
  const double partial_rows = std::ceil(static_cast<double>(length % (warp_size * items)) / row);
  double fixed = c.launch + round +
                 (partial_rows * (c.partial_row + (instructions * row / (warp_size * items) * c.serial)));
  if (const std::optional<double> steps = cost.further_steps(work, launch, tiles, resident);
      steps && std::min(grid, tiles) > 1)
    fixed += c.meet + (*steps * (c.step + (c.step_word * words)));
  return {fixed + steady,
          fixed > steady ? "latency" : std::ranges::max(bounds, {}, &Estimate::microseconds).bound};
}

std::vector<Launch> SpeedModel::candidates(int items, int also,
                                           const std::function<int(int block)> &resident) const {
  std::set<int> blocks{also};
  for (const int block : usual_blocks)
    if (cost.weighs_block(block))
      blocks.insert(block);
  const auto suits_tree = [&](int block) { return cost.suits_tree(work.kernel, block); };
  if (std::ranges::any_of(blocks, [&](int block) { return suits_tree(block) && resident(block) > 0; }))
    std::erase_if(blocks, std::not_fn(suits_tree));
  std::vector<Launch> launches;
  for (const int block : blocks)
    if (const int active = resident(block); active > 0)
      for (const std::int64_t grid : cost.grids(work, block, items, active))
        launches.push_back({block, std::min(grid, work.device.max_grid), items, ""});
  return launches;
}

} // namespace gridfold::analysis
