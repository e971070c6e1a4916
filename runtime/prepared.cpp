#include "runtime/prepared.h"

#include "analysis/fusion/flatten.h"
#include "runtime/planning.h"
#include "support/error.h"
#include "support/log.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/Support/MathExtras.h>

namespace gridfold::runtime {
namespace {

using analysis::Argument;
using analysis::Leaf;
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

/// Where each leaf lives: in an input, in the first output that it is part of, or among the temporaries.
class Homes {
public:
  Homes(const ir::Program &program, const ir::Shapes &shapes, const analysis::Temporaries &temporaries)
      : shapes_(shapes), temporaries_(temporaries) {
    for (std::size_t i = 0; i < program.inputs.size(); ++i)
      arrays_.try_emplace(program.inputs[i], Word{From::Input, i});
    for (std::size_t i = 0; i < program.outputs.size(); ++i)
      arrays_.try_emplace(program.outputs[i].array, Word{From::Output, i});
    for (ir::Ref array : ir::arrays_of(program))
      for (ir::Ref extent : array->shape)
        if (extent->has_loop)
          stand_ins_[analysis::stand_in_name(extent)] = static_cast<std::uint64_t>(shapes.of_extent(extent));
  }

  std::size_t bytes(const Leaf &leaf) const {
    return analysis::bytes_of(leaf, analysis::shapes_from(shapes_));
  }

  Word of(const Leaf &leaf) const {
    if (const auto found = arrays_.find(leaf.array); found != arrays_.end())
      return {found->second.from, found->second.value, leaf.index};
    return {From::Temporaries, temporaries_.offsets.lookup({leaf.array, leaf.index})};
  }

  Word of(const Argument &argument) const {
    switch (argument.role) {
    case Argument::Role::Size:
      if (const auto found = stand_ins_.find(ir::size_name(argument.leaf.array)); found != stand_ins_.end())
        return {From::Constant, found->second};
      return {From::Constant, shapes_.environment().sizes.lookup(argument.leaf.array)};
    case Argument::Role::Value: return {From::HostScalar, of(argument.leaf).value, argument.leaf.index};
    case Argument::Role::Read:
    case Argument::Role::Write: return of(argument.leaf);
    }
    internal_error("unknown argument role");
  }

private:
  const ir::Shapes &shapes_;
  const analysis::Temporaries &temporaries_;
  llvm::DenseMap<ir::Ref, Word> arrays_;
  llvm::StringMap<std::uint64_t> stand_ins_;
};

std::vector<OutputCopy> output_copies(const ir::Program &program, const Homes &homes) {
  std::vector<OutputCopy> copies;
  for (std::size_t i = 0; i < program.outputs.size(); ++i) {
    ir::Ref array = program.outputs[i].array;
    for (unsigned leaf = 0; leaf < array->type.leaves().size(); ++leaf) {
      const Word home = homes.of(Leaf{array, leaf});
      const std::size_t bytes = homes.bytes({array, leaf});
      if ((home.from != From::Output || home.value != i) && bytes > 0)
        copies.push_back({home, {From::Output, i, leaf}, bytes});
    }
  }
  return copies;
}

} // namespace

Prepared::Prepared(std::shared_ptr<const analysis::Schedule> fused, const ir::Sizes &sizes, const Gpu &gpu,
                   const Options &options)
    : schedule(std::move(fused)), checks_each_launch(is_switched_on("GRIDFOLD_SYNC")), sizes_(sizes) {
  const ir::Shapes shapes(schedule->program, sizes);
  PlannedSchedule whole =
      plan_schedule(*schedule, analysis::shapes_from(shapes), gpu.context->profile(), options,
                    [&](const codegen::CompileRequest &request) { return gpu.load(request); });
  plan = std::move(whole.plan);

  const Homes homes(schedule->program, shapes, whole.temporaries);
  workspace_bytes = fault_bytes();
  for (std::size_t i = 0; i < plan.kernels.size(); ++i) {
    const KernelPlan &planned = plan.kernels[i];
    const auto &[variant, tiles] = whole.kernels[i];
    const Word none{From::Constant, 0};
    std::vector<Word> arguments{{From::Constant, static_cast<std::uint64_t>(planned.elements)},
                                {From::Constant, static_cast<std::uint64_t>(tiles)},
                                planned.scratch_bytes > 0
                                    ? Word{From::Workspace, reserve(workspace_bytes, planned.scratch_bytes)}
                                    : none,
                                can_fault() ? Word{From::Workspace, fault_word_offset} : none};
    static_assert(analysis::fixed_arguments == 4);
    for (const Argument &argument : schedule->kernels[i].arguments)
      arguments.push_back(homes.of(argument));
    launches.push_back({std::static_pointer_cast<const LoadedKernel>(variant), std::move(arguments)});
  }
  copies = output_copies(schedule->program, homes);
  for (std::size_t i = 0; i < schedule->program.outputs.size(); ++i)
    if (const std::optional<ir::CountedExtent> length =
            analysis::counted_length(schedule->program.outputs[i].array))
      counted_outputs.push_back({i, homes.of(Leaf{length->count, 0}), length->extra});
}

std::unique_ptr<Allocation> Prepared::take_workspace(const GpuStream &stream) {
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

void Prepared::return_workspace(std::unique_ptr<Allocation> workspace) {
  const std::scoped_lock lock(mutex_);
  if (idle_.size() == max_idle_workspaces)
    idle_.erase(idle_.begin());
  idle_.push_back(std::move(workspace));
}

} // namespace gridfold::runtime
