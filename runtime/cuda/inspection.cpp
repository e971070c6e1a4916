#include "runtime/cuda/inspection.h"

#include "analysis/skeletons/probes.h"
#include "runtime/compilation.h"
#include "runtime/parts.h"

namespace gridfold::runtime {
namespace {

analysis::ShapeOf shapes_of(const Part &part) {
  return part.shapes ? part.shape_of()
                     : analysis::uniform_shapes(1 << 28, part.lowering->schedule()->kernels);
}

std::vector<Part> fitted_parts(Lowering &lowering, const std::optional<ir::Sizes> &sizes,
                               const DeviceProfile &device) {
  std::vector<Part> parts = parts_of(lowering, sizes);
  for (Part &part : parts)
    part.schedule = analysis::fit_schedule(part.schedule, shapes_of(part), device);
  return parts;
}

Plan plan_part(const Part &part, const DeviceProfile &device, const Resolve &resolve) {
  return plan_schedule(*part.schedule, shapes_of(part), device, part.lowering->options(), resolve).plan;
}

} // namespace

Plan plan_program(Lowering &lowering, const ir::Sizes &sizes, const DeviceProfile &device,
                  const Resolve &resolve) {
  Plan whole{device.name,
             codegen::compiler_version(),
             codegen::compiler_options(device.architecture, lowering.source().fast_math),
             -1,
             {}};
  return join_plans(std::move(whole), fitted_parts(lowering, sizes, device),
                    [&](const Part &part) { return plan_part(part, device, resolve); });
}

std::string list_kernels(Lowering &lowering, const std::optional<ir::Sizes> &sizes,
                         const DeviceProfile &device, Stage stage) {
  codegen::CompileRequest module{"gridfold_program", "", device.architecture, lowering.source().fast_math};
  for (const Part &part : fitted_parts(lowering, sizes, device)) {
    const analysis::Schedule &schedule = *part.schedule;
    const analysis::ShapeOf shape_of = shapes_of(part);
    const Plan plan = plan_part(part, device, resolve_offline(device));
    for (const auto &[kernel, planned] : llvm::zip(schedule.kernels, plan.kernels))
      module.source +=
          (module.source.empty() ? "" : "\n") +
          request_for(schedule, kernel,
                      analysis::layouts_of(kernel, shape_of, device)[planned.layout_index].traits,
                      planned.items_per_thread, device)
              .source;
  }
  return stage == Stage::Cuda ? module.source : codegen::compile_module(module, stage == Stage::Cubin);
}

} // namespace gridfold::runtime

gridfold::Plan gridfold::Executable::plan(const DeviceProfile &device,
                                          const std::vector<std::int64_t> &sizes) const {
  return runtime::plan_program(impl_->lowering().for_gpu(), sizes, device, runtime::resolve_offline(device));
}
