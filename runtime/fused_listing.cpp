#include "runtime/fused_listing.h"

#include "ir/printer.h"
#include "runtime/parts.h"
#include "support/text.h"

#include <fmt/core.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringExtras.h>

namespace gridfold::runtime {
namespace {

std::string list_schedule(const analysis::Schedule &schedule) {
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
    text += fmt::format("# {}: reads {}; computes {}; writes {}\n", kernel.name, arrays_with(Role::Read),
                        list(kernel.computed), arrays_with(Role::Write));
  }
  return text;
}

} // namespace

std::string list_fused(Lowering &lowering) {
  const std::vector<Part> parts = parts_of(lowering, std::nullopt);
  if (!lowering.staged())
    return list_schedule(*lowering.schedule());
  // Each stage is a program of its own. They follow the whole as comments, so that this too can be parsed.
  std::string text = ir::print(lowering.source());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    text += fmt::format("\n# stage {} of {}{}{}\n", i + 1, parts.size(),
                        parts[i].when.words.empty() ? "" : ", ", parts[i].when.words);
    const std::string stage = list_schedule(*parts[i].schedule);
    for (const llvm::StringRef line : llvm::split(stage, '\n'))
      if (!line.empty())
        text += "#   " + line.str() + "\n";
  }
  return text;
}

} // namespace gridfold::runtime
