#pragma once

#include <gridfold/analysis/policy.h>

#include <span>

namespace gridfold::analysis {

/// The values to try on each axis. An empty one stands for the defaults.
struct SweepAxes {
  std::span<const int> blocks;
  std::span<const int> items;
  std::span<const std::int64_t> grids;
};

/// Throws if a value could be no kernel's on this device.
void check_axes(const SweepAxes &axes, const DeviceProfile &device);

/// The caller's constraints, and those that a user's own kernel has in its code.
LaunchConstraints narrowed(LaunchConstraints constraints, const KernelTraits &kernel);

/// Each launch on the axes that is valid and fits, once.
std::vector<Launch> sweep_space(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                                const LaunchConstraints &constraints, const SweepAxes &axes);

} // namespace gridfold::analysis
