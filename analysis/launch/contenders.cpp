#include "analysis/launch/contenders.h"

#include "analysis/launch/planner.h"
#include "analysis/launch/throughput_policy.h"
#include "analysis/skeletons/catalogue.h"

#include <algorithm>

namespace gridfold {
namespace analysis {
namespace {

/// The runtime knows it by its type. Until that has timed anything, it is the default.
struct Autotune {
  Launch operator()(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                    const LaunchConstraints &constraints) const {
    Launch launch = throughput_policy(kernel, device, n, constraints);
    launch.reason.insert(0, "not autotuned yet, so the default: ");
    return launch;
  }
};

/// A block with that many times the warps that hold elements. A scan has a spare one.
int scaled_block(const KernelTraits &kernel, int block, double factor) {
  const int spare = kernel.least_block - warp_size;
  const int warps = (block - spare) / warp_size;
  return spare + (std::max(static_cast<int>(warps * factor), 1) * warp_size);
}

} // namespace

bool is_autotune_policy(const Policy &policy) { return policy.target<Autotune>() != nullptr; }

std::vector<int> contending_items(const KernelTraits &kernel, const Launch &usual) {
  const int own = usual.items_per_thread;
  // Where the elements' costs differ, a thread does best with very few.
  std::vector<int> items{own / 2, own * 2, own >= 16 && kernel.skeleton == Skeleton::Map ? 1 : own / 4};
  std::erase_if(items, [&](int each) { return !has_variant(kernel, each); });
  return items;
}

std::vector<Launch> contenders(const Launch &usual, const std::vector<int> &items, const KernelModel &kernel,
                               const DeviceProfile &device, std::int64_t n,
                               const LaunchConstraints &constraints) {
  constexpr std::size_t most = 12;
  const KernelTraits &traits = kernel.traits();
  const int own = usual.items_per_thread;
  std::vector<Launch> found{usual};
  const auto add = [&](const Launch &launch) {
    const auto is_same = [&](const Launch &other) {
      return other.block == launch.block && other.grid == launch.grid &&
             other.items_per_thread == launch.items_per_thread;
    };
    if (found.size() < most && launch.grid <= device.max_grid && std::ranges::none_of(found, is_same))
      found.push_back(launch);
  };
  const auto add_best = [&](int count, int block) {
    if (const std::optional<Launch> launch =
            default_launch_with(count, block, kernel, device, n, constraints))
      add(*launch);
  };

  for (const int count : items)
    add_best(count, 0);
  for (const double factor : {0.5, 2.0})
    add_best(own, scaled_block(traits, usual.block, factor));
  const std::set<std::int64_t> grids = skeleton_of(traits).sweep_grids(
      {traits, device, n}, usual.block, own, kernel.occupancy(usual.block, own).active_blocks);
  if (const auto below = grids.lower_bound(usual.grid); below != grids.begin())
    add({usual.block, *std::prev(below), own, ""});
  if (const auto above = grids.upper_bound(usual.grid); above != grids.end())
    add({usual.block, *above, own, ""});
  // The same tile, shared out in another way.
  for (const int count : items)
    add_best(count, scaled_block(traits, usual.block, static_cast<double>(own) / count));
  for (const double factor : {4.0, 0.25})
    add_best(own, scaled_block(traits, usual.block, factor));
  return found;
}

} // namespace analysis

Policy autotune_policy() { return analysis::Autotune(); }

} // namespace gridfold
