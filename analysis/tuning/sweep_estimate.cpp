#include "analysis/tuning/sweep_estimate.h"

#include "analysis/device/occupancy.h"
#include "analysis/skeletons/catalogue.h"

#include <algorithm>
#include <cmath>

namespace gridfold::analysis {
namespace {

/// Where a launch lies among the others: in doublings, but for a scan's lag, which is in elements.
struct LaunchPoint {
  LaunchPoint(const KernelTraits &traits, std::int64_t n, int threads, int items_per_thread,
              std::int64_t blocks)
      : block(std::log2(threads)), items(std::log2(items_per_thread)) {
    const Description &skeleton = skeleton_of(traits);
    const std::int64_t tiles = skeleton.tiles(traits, n, threads, items_per_thread);
    grid = std::log2(static_cast<double>(std::min(blocks, tiles)));
    lag = static_cast<double>(std::max<std::int64_t>(blocks - tiles, 0)) *
          static_cast<double>(skeleton.tile(traits, threads, items_per_thread));
  }

  /// A quarter of the longest lag counts as one doubling.
  double squared_distance(const LaunchPoint &other, double longest_lag) const {
    return std::pow(block - other.block, 2) + std::pow(items - other.items, 2) +
           std::pow(grid - other.grid, 2) + std::pow(4 * (lag - other.lag) / longest_lag, 2);
  }

  double block;
  double items;
  double grid;
  double lag;
};

} // namespace

std::optional<double> estimate_time(const KernelSweep &kernel, const Launch &launch) {
  constexpr std::size_t most_neighbours = 4;
  // Enough for twice the block with half the grid.
  constexpr double reach = 2.1;
  std::vector<std::pair<LaunchPoint, double>> measured;
  double longest_lag = 1;
  const KernelTraits traits = kernel.layouts().at(launch.layout).traits;
  for (const gridfold::Timing &timing : kernel.timings)
    // A file may hold launches that no skeleton could have had.
    if (timing.correct && timing.layout == launch.layout && timing.block >= traits.least_block &&
        timing.block % warp_size == 0 && timing.items_per_thread <= traits.max_items) {
      measured.emplace_back(
          LaunchPoint(traits, kernel.elements, timing.block, timing.items_per_thread, timing.grid),
          timing.microseconds);
      longest_lag = std::max(longest_lag, measured.back().first.lag);
    }
  const LaunchPoint wanted(traits, kernel.elements, launch.block, launch.items_per_thread, launch.grid);
  std::vector<std::pair<double, double>> near;
  for (const auto &[point, microseconds] : measured)
    if (const double distance = wanted.squared_distance(point, longest_lag); distance <= reach)
      near.emplace_back(distance, microseconds);
  if (near.empty())
    return std::nullopt;
  std::ranges::sort(near);
  near.resize(std::min(near.size(), most_neighbours));
  double weights = 0;
  double sum = 0;
  for (const auto &[distance, microseconds] : near) {
    const double weight = 1 / std::max(distance, 1e-9);
    weights += weight;
    sum += weight * std::log(microseconds);
  }
  return std::exp(sum / weights);
}

} // namespace gridfold::analysis
