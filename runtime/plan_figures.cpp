#include "runtime/plan_figures.h"

#include "analysis/fusion/lifetimes.h"

#include <set>

namespace gridfold::runtime {
namespace {

Accuracy accuracy_of(ir::Ref array) {
  return llvm::all_of(array->shape, ir::is_fixed) ? Accuracy::Exact : Accuracy::UpperBound;
}

} // namespace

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

std::vector<int> lines_of(llvm::ArrayRef<ir::Ref> arrays) {
  std::set<int> lines;
  for (ir::Ref array : arrays)
    if (array->line.number > 0)
      lines.insert(static_cast<int>(array->line.number));
  return {lines.begin(), lines.end()};
}

} // namespace gridfold::runtime
