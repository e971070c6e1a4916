#include "runtime/cuda/planning.h"

#include "analysis/device/device_profile.h"
#include "analysis/launch/planner.h"
#include "codegen/cuda/emitter.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/lowering.h"
#include "support/error.h"
#include "support/parallel.h"

#include <set>

namespace gridfold::runtime {
namespace {

Accuracy accuracy_of(ir::Ref array) {
  return llvm::all_of(array->shape, ir::is_fixed) ? Accuracy::Exact : Accuracy::UpperBound;
}

void count_bytes(Plan &plan, const analysis::Schedule &schedule, const analysis::ShapeOf &shape_of) {
  using Role = analysis::Argument::Role;
  plan.peak_bytes = plan.temporary_bytes;
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
    KernelPlan &kernel = plan.kernels[i];
    kernel.elements_accuracy = accuracy_of(schedule.kernels[i].space.domain);
    if (const auto *permute = schedule.kernels[i].as<analysis::PermuteBody>(); permute && permute->is_gated)
      kernel.elements_accuracy = kernel.bytes_accuracy = Accuracy::UpperBound;
    for (const auto &[role, leaf] : schedule.kernels[i].arguments)
      if (role == Role::Read || role == Role::Write) {
        kernel.bytes_moved += analysis::bytes_of(leaf, shape_of);
        kernel.bytes_accuracy = std::max(kernel.bytes_accuracy, accuracy_of(leaf.array));
      }
    plan.bytes_moved += kernel.bytes_moved;
    plan.bytes_accuracy = std::max(plan.bytes_accuracy, kernel.bytes_accuracy);
    plan.peak_bytes += kernel.scratch_bytes;
  }
  for (const ir::Output &output : schedule.program.outputs)
    for (unsigned leaf = 0; leaf < output.array->type.leaves().size(); ++leaf)
      plan.peak_bytes += analysis::bytes_of({output.array, leaf}, shape_of);
}

} // namespace

std::vector<int> lines_of(llvm::ArrayRef<ir::Ref> arrays) {
  std::set<int> lines;
  for (ir::Ref array : arrays)
    if (array->line.number > 0)
      lines.insert(static_cast<int>(array->line.number));
  return {lines.begin(), lines.end()};
}

codegen::CompileRequest request_for(const analysis::Schedule &schedule, const analysis::Kernel &kernel,
                                    const KernelTraits &traits, int items, const DeviceProfile &device) {
  return {traits.name, codegen::emit_source(kernel, traits, items, schedule.program.is_gated),
          device.architecture, schedule.program.fast_math};
}

std::shared_ptr<const analysis::Schedule> schedule_for(Lowering &lowering, const ir::Sizes &sizes,
                                                       const DeviceProfile &device) {
  const ir::Shapes shapes(lowering.schedule()->program, sizes);
  return analysis::fit_schedule(lowering.schedule(), analysis::shapes_from(shapes), device);
}

PlannedSchedule plan_schedule(const analysis::Schedule &schedule, const analysis::ShapeOf &shape_of,
                              const DeviceProfile &device, const Options &options, const Resolve &resolve) {
  const std::vector<const Policy *> policies = policies_of(&schedule, options);
  analysis::Temporaries temporaries(schedule, shape_of);
  std::vector<PlannedSchedule::Kernel> chosen(schedule.kernels.size());
  Plan plan{.device = device.name,
            .compiler = codegen::compiler_version(),
            .compiler_options = codegen::compiler_options(device.architecture, schedule.program.fast_math),
            .kernels = std::vector<KernelPlan>(schedule.kernels.size())};
  parallel_for(schedule.kernels.size(), [&](std::size_t i) {
    const analysis::Kernel &kernel = schedule.kernels[i];
    const analysis::Instance instance = analysis::instantiate(kernel, shape_of, device);
    const auto compile = [&](int items) {
      return resolve(request_for(schedule, kernel, instance.traits, items, device));
    };
    const analysis::KernelPlanner planner(instance.traits, compile, device, options.constraints);
    const KernelPlan &planned = plan.kernels[i] = planner.plan(instance.n, *policies[i]);
    plan.kernels[i].lines = lines_of(kernel.computed);
    chosen[i] = {planner.variant(planned.items_per_thread),
                 planner.grid(planned.elements, planned.block, planned.items_per_thread)};
  });
  plan.temporary_bytes = temporaries.bytes;
  count_bytes(plan, schedule, shape_of);
  return {std::move(plan), std::move(temporaries), std::move(chosen)};
}

Resolve resolve_offline(const DeviceProfile &device) {
  analysis::check_profile(device);
  return [device](const codegen::CompileRequest &request) {
    const std::shared_ptr<const codegen::Binary> binary = cached_binary(request);
    if (!binary->is_cubin)
      fail(ErrorKind::Unsupported,
           "plan: {} does not know sm_{}, so only a live device can tell a kernel's registers",
           codegen::compiler_version(), device.architecture);
    return std::make_shared<const analysis::OccupancyCalculator>(device, binary->resources);
  };
}

} // namespace gridfold::runtime
