#include <gridfold/analysis/policy.h>

#include "analysis/planner.h"
#include "support/error.h"

namespace gridfold {
Launch throughput_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n, const LaunchConstraints &constraints) {
  const int items = std::min(kernel.traits().max_items, 2 * kernel.traits().vector_width);
  const BestBlock best = kernel.best_block(items);
  if (best.block == 0)
    fail(ErrorKind::InvalidLaunch, "{}: the kernel fits no block size: {}", kernel.traits().operations, analysis::why_nothing_fits(kernel, device, constraints));
  return {best.block, kernel.grid(n, best.block, items), items, "the query's answer"};
}
}
