#include "runtime/split/compiled_split.h"

#include "ir/operations/foreign_calls.h"
#include "support/digest.h"
#include "support/error.h"

#include <gridfold/runtime/split.h>

namespace gridfold {
namespace runtime::split {
namespace {

CompiledSplit compile_split(const Executable &executable, const std::string &size, bool has_one_rank) {
  using detail::Access;
  const Compilation &compilation = compilation_of(executable);
  Options options = compilation.lowering().options();
  const ir::Program &written = *Access::impl(executable.program());
  const bool has_calls = ir::has_foreign_calls(written);
  if (has_calls && !(options.device_functions.empty() && options.callbacks.empty()))
    fail(ErrorKind::Unsupported, "foreign: cannot be split along {}, since only its fallback can", size);
  CompiledSplit made{analysis::split::split_along(has_calls ? ir::link_foreign_calls(written, {}) : written,
                                                  size, has_one_rank),
                     {},
                     {},
                     digest({executable.program().str(), size, compilation.backend().name})};

  options.backend = executable.backend();
  options.device = compilation.place().device();
  options.device_memory = 0;
  // The pieces' kernels are others, with names and places of their own.
  options.kernel_policies.clear();
  for (const ir::Program &program : made.splitting.programs)
    made.executables.emplace_back(Access::wrap<Program>(std::make_shared<const ir::Program>(program)),
                                  options);
  for_each_step(made.splitting.steps, [&](const Step &step, const std::string &) {
    const auto *pass = std::get_if<Pass>(&step.kind);
    for (const Phase &phase : pass ? llvm::ArrayRef<Phase>(pass->phases) : llvm::ArrayRef<Phase>())
      for (const analysis::split::Total &total : phase.totals)
        if (const std::size_t number = total.combiner.program; total.is_portable)
          made.interpreted.try_emplace(number, made.executables[number].program(),
                                       Options{.backend = Backend::Interpreter});
  });
  return made;
}

} // namespace

std::shared_ptr<const CompiledSplit> compiled_split(const Executable &executable, const std::string &size,
                                                    bool has_one_rank) {
  return compilation_of(executable).splits().get((has_one_rank ? "one " : "many ") + size, [&] {
    return std::make_shared<const CompiledSplit>(compile_split(executable, size, has_one_rank));
  });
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
