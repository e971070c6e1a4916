#include "ir/walk.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/DenseSet.h>
#include <llvm/Support/SaveAndRestore.h>

namespace gridfold::ir {
namespace {

Refs operands_where(Ref node, bool (*keep)(Ref)) {
  Refs kept;
  llvm::copy_if(node->operands, std::back_inserter(kept), keep);
  return kept;
}

} // namespace

std::vector<Ref> postorder(llvm::ArrayRef<Ref> roots, llvm::function_ref<Refs(Ref)> successors) {
  struct Visit {
    Ref node;
    bool expanded;
  };
  std::vector<Ref> order;
  std::vector<Visit> stack;
  llvm::DenseSet<Ref> seen;
  const auto push = [&](llvm::ArrayRef<Ref> nodes) {
    for (Ref node : llvm::reverse(nodes))
      if (node)
        stack.push_back({node, false});
  };
  push(roots);
  while (!stack.empty()) {
    const Visit visit = stack.back();
    stack.pop_back();
    if (visit.expanded) {
      order.push_back(visit.node);
    } else if (seen.insert(visit.node).second) {
      stack.push_back({visit.node, true});
      push(successors(visit.node));
    }
  }
  return order;
}

std::vector<Ref> all_nodes(llvm::ArrayRef<Ref> roots) {
  return postorder(roots, [](Ref node) { return node->operands; });
}

std::vector<Ref> scalar_nodes(llvm::ArrayRef<Ref> roots) {
  return postorder(
      roots, [](Ref node) { return operands_where(node, [](Ref operand) { return !operand->is_array; }); });
}

Refs indexed_arrays(llvm::ArrayRef<Ref> roots) {
  Refs arrays;
  llvm::SmallDenseSet<Ref> seen;
  for (Ref node : scalar_nodes(roots))
    if (const auto *index = node->as<Index>(); index && seen.insert(index->array).second)
      arrays.push_back(index->array);
  return arrays;
}

Refs arrays_read_by(Ref array) {
  Refs arrays = operands_where(array, [](Ref operand) { return operand->is_array; });
  arrays.append(indexed_arrays(operands_where(array, [](Ref operand) { return !operand->is_array; })));
  return arrays;
}

Ref substitute(Module &module, Ref scalar, llvm::function_ref<Ref(Ref)> replace) {
  if (!scalar->is_open)
    return scalar;
  llvm::SmallDenseMap<Ref, Ref> replaced;
  const auto open_operands = [](Ref node) {
    return operands_where(node, [](Ref operand) { return operand->is_open; });
  };
  const auto image = [&](Ref operand) { return operand->is_open ? replaced.lookup(operand) : operand; };
  for (Ref node : postorder(scalar, open_operands)) {
    const llvm::SaveAndRestore<Line> line(module.line, node->line);
    Ref result = node->operands.empty() ? replace(node) : module.make(replace_operands(node->kind, image));
    replaced[node] = result;
  }
  return replaced.lookup(scalar);
}

Ref call(Module &module, Ref body, llvm::ArrayRef<Ref> arguments) {
  return substitute(module, body,
                    [&](Ref parameter) { return arguments[parameter->as<Parameter>()->index]; });
}

} // namespace gridfold::ir
