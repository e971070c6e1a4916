#include "runtime/split/compiled_split.h"

#include "analysis/skeletons/box_layout.h"
#include "analysis/split/contraction.h"
#include "ir/fault.h"
#include "ir/op_table.h"
#include "ir/operations/foreign_calls.h"
#include "support/digest.h"
#include "support/error.h"

#include <gridfold/runtime/split.h>

namespace gridfold {
namespace runtime::split {
namespace {

using analysis::split::Contractions;

/// Whether it does a little for each element of its outputs, to the same bits on every back end.
bool is_light(const ir::Program &program) {
  return !program.fast_math && llvm::all_of(ir::nodes_of(program), [&](ir::Ref node) {
    if (const auto *apply = node->as<ir::Apply>())
      return !ir::info(apply->op).has(ir::OpInfo::Approximate);
    if (node->is_array)
      return !node->as<ir::Fold>() && !node->as<ir::Count>() &&
             (node->rank() == 0 || node->shape == program.outputs[0].array->shape);
    return !node->as<ir::Loop>();
  });
}

Contractions contractions_of(llvm::ArrayRef<Executable> executables) {
  Contractions found;
  for (const Executable &executable : executables) {
    Lowering &lowering = compilation_of(executable).lowering();
    if (const std::shared_ptr<const Staged> staged = lowering.staged())
      for (const std::shared_ptr<Lowering> &stage : staged->stages)
        analysis::split::note_contractions(*stage->schedule(), found);
    else
      analysis::split::note_contractions(*lowering.schedule(), found);
  }
  return found;
}

void hold_to_contractions(CompiledSplit &made, const Contractions &single, const std::string &size) {
  std::vector<Contractions::value_type> differing;
  std::ranges::set_symmetric_difference(single, contractions_of(made.executables),
                                        std::back_inserter(differing));
  if (!differing.empty())
    fail(ErrorKind::Unsupported,
         "{}: cannot be split along {} under fast math, since pieces would store what its products are made "
         "from, and round them otherwise",
         differing[0].first, size);
  for_each_step(made.splitting.steps, [&](const Step &step, const std::string &) {
    if (const auto *pass = std::get_if<Pass>(&step.kind))
      for (const Phase &phase : pass->phases)
        for (const analysis::split::Total &total : phase.totals)
          if (analysis::split::is_among(total.array, single))
            made.grain = layout::contracted_step;
  });
}

CompiledSplit compile_split(const Executable &executable, const std::string &size, bool has_one_rank) {
  using detail::Access;
  const Compilation &compilation = compilation_of(executable);
  Options options = compilation.lowering().options();
  const ir::Program &written = *Access::impl(executable.program());
  const bool has_calls = ir::has_foreign_calls(written);
  if (has_calls && !(options.device_functions.empty() && options.callbacks.empty()))
    fail(ErrorKind::Unsupported, "foreign: cannot be split along {}, since only its fallback can", size);
  const ir::Program linked = has_calls ? ir::link_foreign_calls(written, {}) : written;
  // The interpreter ignores fast math, but plans for a GPU that is not there.
  const bool may_contract = written.fast_math && executable.backend() != Backend::Cpu;
  const Contractions single = may_contract ? contractions_of(executable) : Contractions();
  CompiledSplit made{
      analysis::split::split_along(may_contract ? analysis::split::contracting_only(linked, single) : linked,
                                   size, has_one_rank),
      {},
      {},
      digest({executable.program().str(), size, compilation.backend().name})};

  options.backend = executable.backend();
  options.device = compilation.place().device();
  options.device_memory = 0;
  // The pieces' kernels are others, with names and places of their own.
  options.kernel_policies.clear();
  for (const ir::Program &program : made.splitting.programs) {
    const auto wrapped = Access::wrap<Program>(std::make_shared<const ir::Program>(program));
    if (is_light(program))
      made.interpreted.try_emplace(made.executables.size(), wrapped,
                                   Options{.backend = Backend::Interpreter});
    made.executables.emplace_back(wrapped, options);
  }
  if (may_contract)
    hold_to_contractions(made, single, size);
  return made;
}

} // namespace

std::shared_ptr<const CompiledSplit> compiled_split(const Executable &executable, const std::string &size,
                                                    bool has_one_rank) {
  return compilation_of(executable).splits().get((has_one_rank ? "one " : "many ") + size, [&] {
    return std::make_shared<const CompiledSplit>(compile_split(executable, size, has_one_rank));
  });
}

void check_merged_sizes(const CompiledSplit &compiled, const ir::Sizes &sizes) {
  const std::vector<ir::Ref> &nodes = compiled.splitting.program.sizes;
  for (std::size_t i = 0; i < nodes.size(); ++i)
    if (const std::int64_t first = sizes[llvm::find(nodes, nodes[i]) - nodes.begin()]; first != sizes[i])
      fail(ErrorKind::InvalidShape, "split: sizes that are split together must be equal, but are {} and {}",
           first, sizes[i]);
}

} // namespace runtime::split

SplitAxes split_axes(const Executable &executable, const std::string &size) {
  const auto axes_of = [](const std::vector<std::optional<runtime::split::Cut>> &cuts) {
    std::vector<std::optional<int>> axes;
    axes.reserve(cuts.size());
    for (const auto &cut : cuts)
      axes.push_back(cut ? std::optional(static_cast<int>(cut->position)) : std::nullopt);
    return axes;
  };
  const auto compiled = runtime::split::compiled_split(executable, size, true);
  return {axes_of(compiled->splitting.input_cuts), axes_of(compiled->splitting.output_cuts)};
}

} // namespace gridfold
