#include "ir/walk.h"

#include <llvm/ADT/DenseSet.h>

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

} // namespace gridfold::ir
