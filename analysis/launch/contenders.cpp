#include "analysis/launch/contenders.h"

#include "analysis/launch/planner.h"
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

std::vector<Variant> contending_variants(const Launch &usual, const KernelModel &kernel,
                                         const DeviceProfile &device, std::int64_t n,
                                         const LaunchConstraints &constraints) {
  constexpr std::size_t most = 4;
  std::vector<Variant> variants = ranked_variants(kernel, device, n, constraints);
  std::erase(variants, Variant{usual.layout, usual.items_per_thread});
  variants.resize(std::min(variants.size(), most));
  return variants;
}

std::vector<Launch> contenders(const Launch &usual, const std::vector<Variant> &variants,
                               const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                               const LaunchConstraints &constraints) {
  constexpr std::size_t most = 12;
  const KernelModel &laid_out = kernel.layout(usual.layout);
  const KernelTraits &traits = laid_out.traits();
  const Variant own{usual.layout, usual.items_per_thread};
  std::vector<Launch> found{usual};
  const auto add = [&](const Launch &launch) {
    const auto is_same = [&](const Launch &other) {
      return other.block == launch.block && other.grid == launch.grid &&
             other.items_per_thread == launch.items_per_thread && other.layout == launch.layout;
    };
    if (found.size() < most && launch.grid <= device.max_grid && std::ranges::none_of(found, is_same))
      found.push_back(launch);
  };
  const auto add_best = [&](Variant variant, int block) {
    if (const std::optional<Launch> launch =
            default_launch_with(variant, block, kernel, device, n, constraints))
      add(*launch);
  };

  for (const Variant variant : variants)
    add_best(variant, 0);
  for (const double factor : {0.5, 2.0})
    add_best(own, scaled_block(traits, usual.block, factor));
  const std::set<std::int64_t> grids = skeleton_of(traits).sweep_grids(
      {traits, device, n}, usual.block, own.items, laid_out.occupancy(usual.block, own.items).active_blocks);
  if (const auto below = grids.lower_bound(usual.grid); below != grids.begin())
    add({usual.block, *std::prev(below), own.items, "", own.layout});
  if (const auto above = grids.upper_bound(usual.grid); above != grids.end())
    add({usual.block, *above, own.items, "", own.layout});
  // The same tile, shared out in another way.
  for (const Variant variant : variants)
    if (variant.layout == own.layout)
      add_best(variant, scaled_block(traits, usual.block, static_cast<double>(own.items) / variant.items));
  for (const double factor : {4.0, 0.25})
    add_best(own, scaled_block(traits, usual.block, factor));
  return found;
}

} // namespace analysis

Policy autotune_policy() { return analysis::Autotune(); }

} // namespace gridfold
