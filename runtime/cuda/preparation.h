#pragma once

#include "runtime/cuda/prepared.h"

namespace gridfold::runtime {

/// All that it takes to plan a program at some sizes on a GPU, now or later. Threads share it, and it may
/// outlive the program's Executable.
struct Preparation {
  Preparation(Lowering &lowering, ir::Sizes given, std::shared_ptr<const Gpu> device)
      : gpu(std::move(device)), options(lowering.options()), sizes(std::move(given)),
        schedule(schedule_for(lowering, sizes, profile())) {}
  Preparation(const Preparation &) = delete;
  Preparation &operator=(const Preparation &) = delete;
  ~Preparation() = default;

  const DeviceProfile &profile() const { return gpu->context->profile(); }

  /// With no succession.
  std::shared_ptr<CudaPrepared> assemble(std::vector<PlannedKernel> kernels) const {
    return std::make_shared<CudaPrepared>(schedule, sizes, planner.join(std::move(kernels)));
  }

  std::shared_ptr<const Gpu> gpu;
  Options options;
  ir::Sizes sizes;
  std::shared_ptr<const analysis::Schedule> schedule;
  ir::Shapes shapes{schedule->program, sizes};
  analysis::ShapeOf shape_of = analysis::shapes_from(shapes);
  SchedulePlanner planner{*schedule, shape_of, profile(), options};
  /// It waits for the compiler.
  Resolve load = [this](const codegen::CompileRequest &request) { return gpu->load(request); };
};

} // namespace gridfold::runtime
