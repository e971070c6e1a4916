#include "analysis/fingerprint.h"

#include "ir/op_table.h"
#include "ir/walk.h"
#include "support/digest.h"
#include "support/overloaded.h"

#include <fmt/core.h>
#include <llvm/ADT/DenseMap.h>

namespace gridfold::analysis {

std::string fingerprint_of(const Kernel &kernel) {
  // Nodes, arrays and sizes are all numbered as they are first met.
  llvm::DenseMap<Ref, unsigned> numbers;
  const auto number = [&](Ref node) { return numbers.try_emplace(node, numbers.size()).first->second; };
  const auto details =
      Overloaded{[](const ir::Constant &constant) { return fmt::format("constant {}", constant.bits); },
                 [](const ir::Parameter &parameter) { return fmt::format("parameter {}", parameter.index); },
                 [](const ir::Apply &apply) { return std::string(ir::info(apply.op).name); },
                 [](const ir::Cast &cast) { return std::string(cast.bitwise ? "bitcast" : "cast"); },
                 [](const ir::Field &field) { return fmt::format("field {}", field.index); },
                 [](const ir::Load &load) { return fmt::format("load {} {}", load.leaf, load.guarded); },
                 [](const auto &) { return std::string(); }};

  std::string text = fmt::format("{} {} {}", gridfold::name_of(kernel.traits.skeleton), kernel.reversed,
                                 kernel.traits.commutes);
  for (const Atomic atomic : kernel.atomics)
    text += name_of(atomic);
  for (const Code *code : kernel.all_code()) {
    if (code->results.empty())
      continue;
    for (Ref node : ir::scalar_nodes(code->results)) {
      text += fmt::format("\n{} = {} {}", number(node), node->type.str(), std::visit(details, node->kind));
      for (Ref operand : node->operands)
        text += fmt::format(" {}", number(operand));
    }
    text += "\nresults";
    for (Ref result : code->results)
      text += fmt::format(" {}", number(result));
  }
  return digest({text}).substr(0, 16);
}

} // namespace gridfold::analysis
