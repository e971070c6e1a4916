#pragma once

#include "analysis/skeletons/cost_model.h"

namespace gridfold::analysis {

/// The default policy for a skeleton that has a model, with other constants.
Launch fastest_launch(const SpeedConstants &constants, const KernelModel &kernel, const DeviceProfile &device,
                      std::int64_t n, const LaunchConstraints &constraints);

/// The default policy's launch if it had to take that many items, and that block unless it is 0. It is empty
/// if none fits.
std::optional<Launch> default_launch_with(int items, int block, const KernelModel &kernel,
                                          const DeviceProfile &device, std::int64_t n,
                                          const LaunchConstraints &constraints);

/// Whether it is `throughput_policy` itself.
bool is_default_policy(const Policy &policy);

} // namespace gridfold::analysis
