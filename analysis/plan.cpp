#include <gridfold/analysis/plan.h>

#include "support/text.h"

#include <fmt/core.h>

#include <functional>
#include <ostream>

namespace gridfold {

std::ostream &operator<<(std::ostream &stream, const Plan &plan) {
  stream << fmt::format("plan for {}: {}\n", plan.device, count_of(plan.kernels.size(), "kernel"));
  stream << fmt::format("  compiled by {} with {}; carve-out {}\n", plan.compiler,
                        join(plan.compiler_options, std::identity(), " "),
                        plan.carve_out < 0 ? "left to the driver" : fmt::format("{}%", plan.carve_out));
  for (const KernelPlan &kernel : plan.kernels) {
    const Resources &resources = kernel.resources;
    const Occupancy &occupancy = kernel.occupancy;
    const std::string limiters = join(occupancy.limiters, [](Limiter limiter) { return name_of(limiter); });
    stream << fmt::format("kernel {} ({}) over {}\n", kernel.name, kernel.operations,
                          count_of(kernel.elements, "element"))
           << fmt::format("  launch     block {}, grid {}, {} per thread\n", kernel.block, kernel.grid,
                          count_of(kernel.items_per_thread, "item"))
           << fmt::format("  memory     {} B dynamic and {} B static shared, {} B scratch\n",
                          kernel.dynamic_smem, resources.static_smem, kernel.scratch_bytes)
           << fmt::format("  registers  {} per thread, {} B local\n", resources.registers,
                          resources.local_bytes)
           << fmt::format("  occupancy  {:.0f}%, {} per SM, limited by {}\n", 100 * occupancy.fraction,
                          count_of(occupancy.active_blocks, "block"),
                          limiters.empty() ? "an unknown resource" : limiters)
           << fmt::format("  reason     {}\n", kernel.reason);
  }
  return stream;
}

} // namespace gridfold
