#include "runtime/cuda/prepared.h"

#include "support/log.h"

#include <llvm/Support/MathExtras.h>

namespace gridfold::runtime {
namespace {

using From = Word::From;

constexpr std::size_t max_idle_workspaces = 16;

bool is_switched_on(const char *variable) {
  return !environment(variable).empty() && environment(variable) != "0";
}

/// Hands out offsets that each start a cache line.
std::size_t reserve(std::size_t &end, std::size_t bytes) {
  const std::size_t offset = llvm::alignTo(end, 128);
  end = offset + bytes;
  return offset;
}

} // namespace

bool waits_for_each_kernel() { return is_switched_on("GRIDFOLD_SYNC"); }

CudaPrepared::CudaPrepared(const Staged &staged)
    : stages(staged.stages.size()), whole_(staged.staging.program) {}

CudaPrepared::CudaPrepared(const std::shared_ptr<const analysis::Schedule> &fused, const ir::Sizes &sizes,
                           const Gpu &gpu, const Options &options)
    : CudaPrepared(fused, sizes,
                   plan_schedule(*fused, analysis::shapes_from(ir::Shapes(fused->program, sizes)),
                                 gpu.context->profile(), options,
                                 [&](const codegen::CompileRequest &request) { return gpu.load(request); })) {
}

CudaPrepared::CudaPrepared(std::shared_ptr<const analysis::Schedule> fused, const ir::Sizes &sizes,
                           PlannedSchedule whole)
    : schedule(std::move(fused)), checks_each_launch(waits_for_each_kernel()), sizes_(sizes) {
  const ir::Shapes shapes(schedule->program, sizes);
  plan = std::move(whole.plan);

  argument_map = map_arguments(*schedule, shapes, whole.temporaries);
  workspace_bytes = fault_bytes();
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
    const KernelPlan &planned = plan.kernels[i];
    const PlannedKernel &kernel = whole.kernels[i];
    const Word none{From::Constant, 0};
    std::vector<Word> arguments{{From::Constant, static_cast<std::uint64_t>(planned.elements)},
                                {From::Constant, static_cast<std::uint64_t>(kernel.tiles)},
                                planned.scratch_bytes > 0
                                    ? Word{From::Workspace, reserve(workspace_bytes, planned.scratch_bytes)}
                                    : none,
                                can_fault() ? Word{From::Workspace, fault_word_offset} : none};
    static_assert(analysis::fixed_arguments == 4);
    llvm::append_range(arguments, argument_map.kernels[i]);
    if (schedule->program.is_gated)
      arguments.push_back(none);
    launches.push_back({std::static_pointer_cast<const LoadedKernel>(kernel.variant), std::move(arguments)});
    for (const auto &[source, target] : copies_of(schedule->kernels[i]))
      launches.back().copies.push_back(
          {analysis::fixed_arguments + source, analysis::fixed_arguments + target});
  }
}

const Plan &CudaPrepared::finish() {
  // The succession keeps it alive.
  const std::shared_ptr<CudaPrepared> next = succession ? succession->finish() : nullptr;
  return next ? next->finish() : plan;
}

bool CudaPrepared::can_fault() const {
  return schedule ? !schedule->faults.empty()
                  : llvm::any_of(stages, [](const auto &stage) { return stage && stage->can_fault(); });
}

std::string CudaPrepared::describe(const analysis::FaultReport &report) const {
  return schedule ? describe_fault(*schedule, report, sizes_) : stages.at(report.stage)->describe(report);
}

std::unique_ptr<Allocation> CudaPrepared::take_workspace(const GpuStream &stream) {
  std::unique_ptr<Allocation> workspace;
  {
    const std::scoped_lock lock(mutex_);
    const auto found = llvm::find_if(
        idle_, [&](const std::unique_ptr<Allocation> &idle) { return idle->last_writer() == stream.queue; });
    if (found != idle_.end()) {
      workspace = std::move(*found);
      idle_.erase(found);
    }
  }
  std::size_t dirty_bytes = fault_bytes();
  if (!workspace) {
    workspace = std::make_unique<Allocation>(stream.gpu->heap, workspace_bytes, stream.queue);
    dirty_bytes = workspace_bytes;
  }
  const Driver &driver = stream.queue->driver();
  if (dirty_bytes > 0) {
    driver.check(driver.cuMemsetD8Async(workspace->address(), 0, dirty_bytes, stream.queue->handle()),
                 "clear the scratch");
    stream.queue->note_work();
  }
  return workspace;
}

void CudaPrepared::return_workspace(std::unique_ptr<Allocation> workspace) {
  const std::scoped_lock lock(mutex_);
  if (is_retired_)
    return;
  if (idle_.size() == max_idle_workspaces)
    idle_.erase(idle_.begin());
  idle_.push_back(std::move(workspace));
}

void CudaPrepared::retire() {
  if (is_retired_)
    return;
  const std::scoped_lock lock(mutex_);
  is_retired_ = true;
  idle_.clear();
}

} // namespace gridfold::runtime
