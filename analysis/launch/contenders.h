// The launches that the autotune policy tries.
#pragma once

#include "analysis/launch/throughput_policy.h"

namespace gridfold::analysis {

/// Whether it came from `autotune_policy`.
bool is_autotune_policy(const Policy &policy);

/// The other variants that are worth trying beside the default launch's. It compiles nothing.
std::vector<Variant> contending_variants(const Launch &usual, const KernelModel &kernel,
                                         const DeviceProfile &device, std::int64_t n,
                                         const LaunchConstraints &constraints);

/// The default launch, and then up to 11 others: the default policy's best with each of those `variants`, and
/// with other blocks, and the nearest other grids. A model errs alike for launches that are alike, so the
/// next few in its own order would tell little.
std::vector<Launch> contenders(const Launch &usual, const std::vector<Variant> &variants,
                               const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                               const LaunchConstraints &constraints);

} // namespace gridfold::analysis
