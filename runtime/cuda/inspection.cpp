#include "runtime/cuda/inspection.h"

#include "analysis/skeletons/probes.h"
#include "runtime/compilation.h"
#include "runtime/parts.h"

namespace gridfold::runtime {
namespace {

Plan plan_part(const Part &part, const analysis::ShapeOf &shape_of, const DeviceProfile &device,
               const Resolve &resolve) {
  return plan_schedule(*part.schedule, shape_of, device, part.lowering->options(), resolve).plan;
}

} // namespace

Plan plan_program(Lowering &lowering, const ir::Sizes &sizes, const DeviceProfile &device,
                  const Resolve &resolve) {
  Plan whole{device.name,
             codegen::compiler_version(),
             codegen::compiler_options(device.architecture, lowering.source().fast_math),
             -1,
             {}};
  return join_plans(std::move(whole), parts_of(lowering, sizes),
                    [&](const Part &part) { return plan_part(part, part.shape_of(), device, resolve); });
}

std::string list_kernels(Lowering &lowering, const std::optional<ir::Sizes> &sizes,
                         const DeviceProfile &device, Stage stage) {
  codegen::CompileRequest module{"gridfold_program", "", device.architecture, lowering.source().fast_math};
  for (const Part &part : parts_of(lowering, sizes)) {
    const analysis::Schedule &schedule = *part.schedule;
    const analysis::ShapeOf shape_of =
        sizes ? part.shape_of() : analysis::uniform_shapes(1 << 28, schedule.kernels);
    const Plan plan = plan_part(part, shape_of, device, resolve_offline(device));
    for (const auto &[kernel, planned] : llvm::zip(schedule.kernels, plan.kernels))
      module.source += (module.source.empty() ? "" : "\n") +
                       request_for(schedule, kernel, analysis::instantiate(kernel, shape_of, device).traits,
                                   planned.items_per_thread, device)
                           .source;
  }
  return stage == Stage::Cuda ? module.source : codegen::compile_module(module, stage == Stage::Cubin);
}

} // namespace gridfold::runtime

gridfold::Plan gridfold::Executable::plan(const DeviceProfile &device,
                                          const std::vector<std::int64_t> &sizes) const {
  return runtime::plan_program(impl_->lowering(), sizes, device, runtime::resolve_offline(device));
}
