#include "runtime/planning.h"

#include "analysis/planner.h"
#include "codegen/emitter.h"
#include "runtime/kernel_cache.h"
#include "support/error.h"

namespace gridfold::runtime {

codegen::CompileRequest request_for(const analysis::Schedule &schedule, const analysis::Kernel &kernel,
                                    int items, const DeviceProfile &device) {
  return {kernel.traits.name, codegen::emit_source(kernel, items), device.architecture,
          schedule.program.fast_math};
}

Plan plan_schedule(const analysis::Schedule &schedule, const ir::Shapes &shapes, const DeviceProfile &device,
                   const Options &options, const Resolve &resolve) {
  Plan plan{.device = device.name,
            .compiler = codegen::compiler_version(),
            .compiler_options = codegen::compiler_options(device.architecture, schedule.program.fast_math),
            .kernels = {}};
  for (const analysis::Kernel &kernel : schedule.kernels) {
    const auto compile = [&](int items) { return resolve(request_for(schedule, kernel, items, device)); };
    plan.kernels.push_back(analysis::plan_kernel(kernel.traits, compile, device, shapes.count(kernel.domain),
                                                 options.policy, options.constraints));
  }
  return plan;
}

Plan plan_offline(const analysis::Schedule &schedule, const ir::Sizes &sizes, const DeviceProfile &device,
                  const Options &options) {
  analysis::check_profile(device);
  return plan_schedule(
      schedule, ir::Shapes(schedule.program, sizes), device, options,
      [&](const codegen::CompileRequest &request) {
        const std::shared_ptr<const codegen::Binary> binary = cached_binary(request);
        if (!binary->is_cubin)
          fail(ErrorKind::Unsupported,
               "plan: {} does not know sm_{}, so only a live device can tell a kernel's registers",
               codegen::compiler_version(), device.architecture);
        return std::make_shared<const analysis::OccupancyCalculator>(device, binary->resources);
      });
}

} // namespace gridfold::runtime
