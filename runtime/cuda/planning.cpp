#include "runtime/cuda/planning.h"

#include "analysis/device/device_profile.h"
#include "analysis/launch/contenders.h"
#include "analysis/tuning/winners.h"
#include "codegen/cuda/emitter.h"
#include "runtime/cache/kernel_cache.h"
#include "runtime/cache/winner_cache.h"
#include "runtime/lowering.h"
#include "support/error.h"
#include "support/parallel.h"
#include "support/text.h"

namespace gridfold::runtime {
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

SchedulePlanner::SchedulePlanner(const analysis::Schedule &schedule, const analysis::ShapeOf &shape_of,
                                 const DeviceProfile &device, const Options &options)
    : schedule_(schedule), shape_of_(shape_of), device_(device), options_(options),
      policies_(policies_of(&schedule, options)) {}

analysis::Layouts SchedulePlanner::layouts(std::size_t kernel) const {
  return analysis::layouts_of(schedule_.kernels[kernel], shape_of_, device_);
}

codegen::CompileRequest SchedulePlanner::request(std::size_t kernel, const analysis::Instance &instance,
                                                 int items) const {
  return request_for(schedule_, schedule_.kernels[kernel], instance.traits, items, device_);
}

analysis::KernelPlanner SchedulePlanner::model(std::size_t kernel, const analysis::Layouts &layouts,
                                               const Resolve &resolve) const {
  const auto compile = [this, kernel, &layouts, &resolve](int layout, int items) {
    return resolve(request(kernel, layouts[layout], items));
  };
  return {layouts, compile, device_, options_.constraints};
}

PlannedKernel SchedulePlanner::plan(std::size_t kernel, const analysis::Layouts &layouts,
                                    const Resolve &resolve) const {
  if (!analysis::is_autotune_policy(policy(kernel)))
    return plan(kernel, layouts, resolve, policy(kernel));
  const analysis::Instance &instance = layouts.front();
  std::string key =
      winner_key(request(kernel, instance, 1), {instance.traits, device_, instance.n}, options_.constraints);
  if (const std::optional<Tuning::Winner> winner = recall_winner(key, device_)) {
    if (std::optional<Launch> launch = analysis::carry_over(*winner, model(kernel, layouts, resolve), device_,
                                                            instance.n, options_.constraints)) {
      launch->reason = autotuned_reason(*winner);
      return plan(kernel, layouts, resolve, [&](const auto &...) { return *launch; });
    }
  }
  PlannedKernel planned = plan(kernel, layouts, resolve, policy(kernel));
  planned.winner_key = std::move(key);
  return planned;
}

PlannedKernel SchedulePlanner::plan(std::size_t kernel, const analysis::Layouts &layouts,
                                    const Resolve &resolve, const Policy &policy) const {
  const analysis::KernelPlanner planner = model(kernel, layouts, resolve);
  KernelPlan planned = planner.plan(layouts.front().n, policy);
  planned.lines = lines_of(schedule_.kernels[kernel].computed);
  const int items = planned.items_per_thread;
  const analysis::LayoutPlanner &chosen = planner.layout(planned.layout_index);
  const std::int64_t tiles = chosen.grid(planned.elements, planned.block, items);
  return {std::move(planned), chosen.variant(items), tiles};
}

PlannedSchedule SchedulePlanner::join(std::vector<PlannedKernel> kernels) const {
  analysis::Temporaries temporaries(schedule_, shape_of_);
  Plan whole{.device = device_.name,
             .compiler = codegen::compiler_version(),
             .compiler_options = codegen::compiler_options(device_.architecture, schedule_.program.fast_math),
             .kernels = {}};
  for (const PlannedKernel &kernel : kernels)
    whole.kernels.push_back(kernel.plan);
  whole.temporary_bytes = temporaries.bytes;
  count_bytes(whole, schedule_, shape_of_);
  return {std::move(whole), std::move(temporaries), std::move(kernels)};
}

std::string autotuned_reason(const Tuning::Winner &winner) {
  return fmt::format("autotuned: the fastest on runs of {}, at {:.1f} us",
                     count_of(winner.elements, "element"), winner.microseconds);
}

PlannedSchedule plan_schedule(const analysis::Schedule &schedule, const analysis::ShapeOf &shape_of,
                              const DeviceProfile &device, const Options &options, const Resolve &resolve) {
  const SchedulePlanner planner(schedule, shape_of, device, options);
  std::vector<PlannedKernel> kernels(schedule.kernels.size());
  parallel_for(kernels.size(),
               [&](std::size_t i) { kernels[i] = planner.plan(i, planner.layouts(i), resolve); });
  return planner.join(std::move(kernels));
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
