#pragma once

#include "analysis/occupancy.h"

#include <gridfold/analysis/plan.h>
#include <gridfold/analysis/policy.h>

#include <memory>

namespace gridfold::analysis {

/// Compiles a kernel for a number of items per thread.
using CompileVariant = llvm::function_ref<std::shared_ptr<const OccupancySource>(int items)>;

/// Asks the policy for a launch over `n` elements, and checks that it is right for the skeleton and fits the
/// device.
KernelPlan plan_kernel(const KernelTraits &kernel, CompileVariant compile, const DeviceProfile &device,
                       std::int64_t n, const Policy &policy, const LaunchConstraints &constraints);

/// Why no block size fits, as in "needs 520 bytes of shared memory at 32 threads, and the limit is 256".
std::string why_nothing_fits(const KernelModel &kernel, const DeviceProfile &device,
                             const LaunchConstraints &constraints);

struct BlockRange {
  int least;
  int most;
};

/// The multiples of 32 that the skeleton, the device and the constraints allow. It may be empty.
BlockRange allowed_blocks(const KernelTraits &kernel, const DeviceProfile &device,
                          const LaunchConstraints &constraints);

} // namespace gridfold::analysis
