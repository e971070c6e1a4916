#include "analysis/fusion/fusion.h"

#include "analysis/fusion/chains.h"
#include "analysis/fusion/kernel_builder.h"
#include "analysis/fusion/transposes.h"
#include "ir/passes/lower_sorts.h"
#include "ir/passes/passes.h"
#include "support/log.h"
#include "support/text.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseSet.h>

namespace gridfold::analysis {
namespace {

using NeededLeaves = llvm::DenseSet<std::pair<Ref, unsigned>>;

/// A group's kernels, last first. There are none if nothing in it is demanded.
std::vector<Kernel> kernels_of(Schedule &schedule, const Grouping &grouping, unsigned group,
                               const NeededLeaves &demand) {
  std::vector<Leaf> stored;
  for (Ref member : grouping.groups[group])
    for (unsigned leaf = 0; leaf < member->type.leaves().size(); ++leaf)
      if (demand.contains({member, leaf}))
        stored.push_back({member, leaf});
  if (stored.empty())
    return {};
  if (stored.front().array->as<ir::Sort>())
    return {build_sort(schedule, grouping, group, stored)};
  if (!stored.front().array->as<ir::Permute>())
    return {build_kernel(schedule, grouping, group, stored)};
  const std::array<Kernel, 2> both = build_permute(schedule, grouping, group);
  return {both.rbegin(), both.rend()};
}

} // namespace

Schedule fuse(const ir::Program &program, KernelNames &names, ir::SumForm sums) {
  const ir::Program lowered = ir::lower_permutes(program, ir::FixedPoint::headroom_bits, sums);
  Schedule schedule{sink_transposes(ir::optimize(ir::lower_sorts(lowered))), {}, {}};
  const Grouping grouping = group_into_kernels(schedule.program);

  NeededLeaves demand;
  for (const ir::Output &output : schedule.program.outputs) {
    for (unsigned leaf = 0; leaf < output.array->type.leaves().size(); ++leaf)
      demand.insert({output.array, leaf});
    if (const std::optional<ir::CountedExtent> length = counted_length(output.array))
      demand.insert({length->count, 0});
  }
  for (auto group = static_cast<unsigned>(grouping.groups.size()); group-- > 0;) {
    for (Kernel &kernel : kernels_of(schedule, grouping, group, demand)) {
      for (const Argument &argument : kernel.arguments)
        if (argument.role == Argument::Role::Read)
          demand.insert({argument.leaf.array, argument.leaf.index});
      schedule.kernels.push_back(std::move(kernel));
    }
  }
  std::reverse(schedule.kernels.begin(), schedule.kernels.end());

  chain_rows(schedule, grouping.equal_extents);

  const auto number = [&](Kernel &kernel) {
    if (const int use = ++names[kernel.name]; use > 1)
      kernel.name += fmt::format("_{}", use);
  };
  llvm::for_each(schedule.kernels, number);
  for (Kernel &kernel : schedule.kernels)
    if (auto *chain = std::get_if<ChainBody>(&kernel.body))
      for (Kernel &pass : chain->passes) {
        number(pass);
        pass.chain = kernel.name;
      }
  log_line(Topic::Passes, [&] {
    return fmt::format("fusion: {} ({})", count_of(schedule.kernels.size(), "kernel"),
                       join(schedule.kernels, [](const Kernel &kernel) { return kernel.name; }));
  });
  return schedule;
}

} // namespace gridfold::analysis
