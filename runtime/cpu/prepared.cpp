#include "runtime/cpu/prepared.h"

#include "analysis/fusion/chains.h"
#include "codegen/cpu/compiler.h"
#include "codegen/cpu/module_writer.h"
#include "runtime/cpu/code_cache.h"
#include "runtime/parts.h"
#include "runtime/plan_figures.h"

#include <fmt/core.h>

namespace gridfold::runtime::cpu {
namespace {

std::shared_ptr<const analysis::Schedule> fitted(std::shared_ptr<const analysis::Schedule> schedule,
                                                 const analysis::ShapeOf &shape_of, const CpuOptions &options,
                                                 const Team &team) {
  return part_chains(std::move(schedule), [&](const analysis::Kernel &chain) {
    return must_part(chain, shape_of, options, team.size());
  });
}

/// `chain` is null unless the kernel is one of its passes. A later pass finds the chain's inputs in the
/// cache, which leaves it time to fetch their next rows.
codegen::cpu::Course course_of(const analysis::Kernel &kernel, const Layout &layout,
                               const analysis::ChainBody *chain) {
  codegen::cpu::Course course{layout.lane_axis, layout.tile_axis, {}, layout.is_long, layout.has_bands};
  if (chain && &kernel != &chain->passes.front() && kernel.as<analysis::MapBody>()) {
    const std::vector<analysis::Leaf> inputs = inputs_of(*chain);
    llvm::copy_if(streams_of(kernel).late, std::back_inserter(course.fetched),
                  [&](const analysis::Leaf &leaf) { return llvm::is_contained(inputs, leaf); });
  }
  return course;
}

/// It raises `lanes` to those of the kernel's code.
Compiled compile_kernel(const analysis::Kernel &kernel, const analysis::ShapeOf &shape_of,
                        const CpuOptions &options, int &lanes, const analysis::ChainBody *outer = nullptr) {
  Compiled compiled{lay_out(kernel, shape_of, options)};
  if (const auto *chain = kernel.as<analysis::ChainBody>()) {
    for (const analysis::Kernel &pass : chain->passes)
      compiled.passes.push_back(compile_kernel(pass, shape_of, options, lanes, chain));
    return compiled;
  }
  const codegen::cpu::Processor &processor = codegen::cpu::host_processor(options.is_native);
  codegen::cpu::ModuleWriter module(processor);
  compiled.lanes = module.add(kernel, course_of(kernel, compiled.layout, outer));
  lanes = std::max(lanes, compiled.lanes);
  compiled.steps = cached_steps(kernel.name, module.text(), processor);
  return compiled;
}

Plan empty_plan(const CpuOptions &options) {
  const codegen::cpu::Processor &processor = codegen::cpu::host_processor(options.is_native);
  return {.device = "cpu",
          .compiler = codegen::cpu::llvm_version(),
          .compiler_options = {"-mcpu=" + processor.name},
          .kernels = {}};
}

/// Fills in `kernels` too.
Plan plan_kernels(const analysis::Schedule &schedule, const analysis::ShapeOf &shape_of,
                  const CpuOptions &options, const Team &team, std::size_t temporary_bytes,
                  std::vector<Compiled> &kernels) {
  Plan plan = empty_plan(options);
  plan.kernels.resize(schedule.kernels.size());
  kernels.resize(schedule.kernels.size());
  team.for_each(team.size(), std::ssize(kernels), [&](std::int64_t i) {
    const analysis::Kernel &kernel = schedule.kernels[i];
    KernelPlan &planned = plan.kernels[i];
    kernels[i] = compile_kernel(kernel, shape_of, options, planned.lanes);
    Layout &layout = kernels[i].layout;
    layout.finds_threads_awake = schedule.per_round;
    planned.name = kernel.name;
    planned.operations = kernel.operations;
    planned.layout = layout.name;
    planned.elements = ir::element_count(shape_of(kernel.space.domain));
    planned.threads = layout.threads_for(planned.elements, team.size());
    planned.chunk = layout.chunk;
    planned.lines = lines_of(kernel.computed);
    planned.instructions = static_cast<double>(planned.elements) * layout.cost;
    planned.reason =
        fmt::format("{}{}", layout.reason,
                    planned.threads < team.size() ? "; it has too little work for more threads" : "");
  });
  plan.temporary_bytes = temporary_bytes;
  count_bytes(plan, schedule, shape_of);
  return plan;
}

} // namespace

CpuPrepared::CpuPrepared(Lowering &lowering, const ir::Sizes &values, const Team &threads)
    : sizes(values), team(threads) {
  const ir::Shapes shapes(lowering.schedule()->program, sizes);
  const analysis::ShapeOf shape_of = analysis::shapes_from(shapes);
  schedule = fitted(lowering.schedule(), shape_of, lowering.options().cpu, team);
  const analysis::Temporaries temporaries(*schedule, shape_of);
  plan = plan_kernels(*schedule, shape_of, lowering.options().cpu, team, temporaries.bytes, kernels);
  argument_map = map_arguments(*schedule, shapes, temporaries);
}

Plan plan_stages(Lowering &lowering, const ir::Sizes &sizes, const Team &team) {
  const CpuOptions &options = lowering.options().cpu;
  std::vector<Part> parts = parts_of(lowering, sizes);
  for (Part &part : parts)
    part.schedule = fitted(part.schedule, part.shape_of(), options, team);
  return join_plans(empty_plan(options), parts, [&](const Part &part) {
    const analysis::ShapeOf shape_of = part.shape_of();
    std::vector<Compiled> kernels;
    return plan_kernels(*part.schedule, shape_of, options, team,
                        analysis::Temporaries(*part.schedule, shape_of).bytes, kernels);
  });
}

std::string list_kernels(Lowering &lowering, const std::optional<ir::Sizes> &sizes, Stage stage) {
  const CpuOptions &options = lowering.options().cpu;
  const codegen::cpu::Processor &processor = codegen::cpu::host_processor(options.is_native);
  codegen::cpu::ModuleWriter module(processor);
  for (const Part &part : parts_of(lowering, sizes)) {
    const analysis::ShapeOf shape_of =
        part.shapes ? part.shape_of() : analysis::uniform_shapes(1 << 28, part.schedule->kernels);
    for (const analysis::Kernel &kernel : part.schedule->kernels) {
      const auto *chain = kernel.as<analysis::ChainBody>();
      for (const analysis::Kernel &pass : chain ? llvm::ArrayRef<analysis::Kernel>(chain->passes) : kernel)
        module.add(pass, course_of(pass, lay_out(pass, shape_of, options), chain));
    }
  }
  return stage == Stage::Llvm ? module.text() : codegen::cpu::compile_assembly(module.text(), processor);
}

} // namespace gridfold::runtime::cpu
