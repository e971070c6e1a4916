#include "runtime/planning.h"

#include "analysis/device_profile.h"
#include "analysis/planner.h"
#include "codegen/emitter.h"
#include "runtime/kernel_cache.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace gridfold::runtime {

codegen::CompileRequest request_for(const analysis::Schedule &schedule, const analysis::Kernel &kernel,
                                    int items, const DeviceProfile &device) {
  return {kernel.traits.name, codegen::emit_source(kernel, items), device.architecture,
          schedule.program.fast_math};
}

std::vector<const Policy *> policies_of(const analysis::Schedule &schedule, const Options &options) {
  const std::vector<analysis::Kernel> &kernels = schedule.kernels;
  std::vector<const Policy *> policies(kernels.size(), &options.policy);
  for (const auto &[key, policy] : options.kernel_policies) {
    std::size_t i = 0;
    while (i < kernels.size() && key != kernels[i].traits.name && key != std::to_string(i))
      ++i;
    if (i == kernels.size())
      fail(ErrorKind::InvalidArgument, "plan: a policy is given for kernel '{}', but the program has {}: {}",
           key, count_of(kernels.size(), "kernel"),
           join(kernels, [](const analysis::Kernel &kernel) { return kernel.traits.name; }));
    if (policies[i] != &options.policy)
      fail(ErrorKind::InvalidArgument, "plan: kernel {} has two policies, by its name and by its number",
           key);
    policies[i] = &policy;
  }
  return policies;
}

ElementCount counts_from(const ir::Shapes &shapes) {
  return [&shapes](const analysis::Kernel &kernel) { return shapes.count(kernel.domain); };
}

Plan plan_schedule(const analysis::Schedule &schedule, const ElementCount &count, const DeviceProfile &device,
                   const Options &options, const Resolve &resolve) {
  const std::vector<const Policy *> policies = policies_of(schedule, options);
  Plan plan{.device = device.name,
            .compiler = codegen::compiler_version(),
            .compiler_options = codegen::compiler_options(device.architecture, schedule.program.fast_math),
            .kernels = std::vector<KernelPlan>(schedule.kernels.size())};
  parallel_for(schedule.kernels.size(), [&](std::size_t i) {
    const analysis::Kernel &kernel = schedule.kernels[i];
    const auto compile = [&](int items) { return resolve(request_for(schedule, kernel, items, device)); };
    plan.kernels[i] = analysis::KernelPlanner(kernel.traits, compile, device, options.constraints)
                          .plan(count(kernel), *policies[i]);
  });
  return plan;
}

Plan plan_offline(const analysis::Schedule &schedule, const ElementCount &count, const DeviceProfile &device,
                  const Options &options) {
  analysis::check_profile(device);
  return plan_schedule(schedule, count, device, options, [&](const codegen::CompileRequest &request) {
    const std::shared_ptr<const codegen::Binary> binary = cached_binary(request);
    if (!binary->is_cubin)
      fail(ErrorKind::Unsupported,
           "plan: {} does not know sm_{}, so only a live device can tell a kernel's registers",
           codegen::compiler_version(), device.architecture);
    return std::make_shared<const analysis::OccupancyCalculator>(device, binary->resources);
  });
}

} // namespace gridfold::runtime
