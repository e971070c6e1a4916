#include "runtime/listing.h"

#include "ir/text/printer.h"
#include "runtime/planning.h"
#include "support/text.h"

#include <fmt/core.h>
#include <llvm/ADT/SetVector.h>

namespace gridfold::runtime {

std::string list_fused(const analysis::Schedule &schedule) {
  using Role = analysis::Argument::Role;
  const llvm::DenseMap<ir::Ref, std::string> names = ir::array_names(schedule.program);
  const auto list = [&](llvm::ArrayRef<ir::Ref> arrays) {
    return arrays.empty() ? "nothing" : join(arrays, [&](ir::Ref array) { return names.lookup(array); });
  };
  std::string text =
      fmt::format("{}\n# {}\n", ir::print(schedule.program), count_of(schedule.kernels.size(), "kernel"));
  for (const analysis::Kernel &kernel : schedule.kernels) {
    const auto arrays_with = [&](Role role) {
      llvm::SetVector<ir::Ref> arrays;
      for (const analysis::Argument &argument : kernel.arguments)
        if (argument.role == role)
          arrays.insert(argument.leaf.array);
      return list(arrays.getArrayRef());
    };
    text += fmt::format("# {}: reads {}; computes {}; writes {}\n", kernel.traits.name,
                        arrays_with(Role::Read), list(kernel.computed), arrays_with(Role::Write));
  }
  return text;
}

std::string list_kernels(const analysis::Schedule &schedule, const Plan &plan, const DeviceProfile &device,
                         Stage stage) {
  codegen::CompileRequest module{"gridfold_program", "", device.architecture, schedule.program.fast_math};
  for (std::size_t i = 0; i < plan.kernels.size(); ++i)
    module.source +=
        (i == 0 ? "" : "\n") +
        request_for(schedule, schedule.kernels[i], plan.kernels[i].items_per_thread, device).source;
  return stage == Stage::Cuda ? module.source : codegen::compile_module(module, stage == Stage::Cubin);
}

} // namespace gridfold::runtime
