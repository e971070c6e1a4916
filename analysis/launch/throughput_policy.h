#pragma once

#include "analysis/launch/speed_constants.h"

#include <gridfold/analysis/policy.h>

#include <optional>

namespace gridfold::analysis {

/// What is compiled as one.
struct Variant {
  int layout;
  int items;

  bool operator==(const Variant &) const = default;
};

/// The default policy, with other constants.
Launch fastest_launch(const ConstantTable &table, const KernelModel &kernel, const DeviceProfile &device,
                      std::int64_t n, const LaunchConstraints &constraints);

/// Those that the default policy weighs, from the fastest by its model. It compiles nothing.
std::vector<Variant> ranked_variants(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                                     const LaunchConstraints &constraints);

/// The default policy's launch if it had to take that variant, and that block unless it is 0. It is empty if
/// none fits.
std::optional<Launch> default_launch_with(Variant variant, int block, const KernelModel &kernel,
                                          const DeviceProfile &device, std::int64_t n,
                                          const LaunchConstraints &constraints);

/// Whether it is `throughput_policy` itself.
bool is_default_policy(const Policy &policy);

} // namespace gridfold::analysis
