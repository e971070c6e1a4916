#include "ir/scope.h"

#include "ir/walk.h"

namespace gridfold::ir {
namespace {

bool is_inside(Ref node, const Loop *scope) { return !scope || ((node->in_loops >> scope->depth) & 1) != 0; }
bool is_inside(Ref node, const While *scope) {
  return !scope || ((node->in_whiles >> scope->depth) & 1) != 0;
}

/// The nodes under `roots` that are inside a scope if `inside`, and otherwise those just outside it.
template <class Scope>
std::vector<Ref> part_of(llvm::ArrayRef<Ref> roots, const Scope *scope, bool inside, Refs (*needs)(Ref)) {
  std::vector<Ref> nodes =
      postorder(roots, [&](Ref node) { return is_inside(node, scope) ? needs(node) : Refs(); });
  std::erase_if(nodes, [&](Ref node) { return is_inside(node, scope) != inside; });
  return nodes;
}

Refs array_needs(Ref array) {
  const auto *loop = array->as<While>();
  if (!loop)
    return arrays_read_by(array);
  Refs needs = loop->initial;
  llvm::append_range(needs, part_of(roots_of(*loop), loop, false, array_needs));
  return needs;
}

} // namespace

Refs scalar_needs(Ref node) {
  Refs needs;
  if (const auto *loop = node->as<Loop>()) {
    needs = {loop->initial};
    llvm::append_range(needs, part_of({loop->condition, loop->step}, loop, false, scalar_needs));
  } else {
    llvm::copy_if(node->operands, std::back_inserter(needs), [](Ref operand) { return !operand->is_array; });
  }
  return needs;
}

std::vector<Ref> scalar_scope(llvm::ArrayRef<Ref> roots, const Loop *scope) {
  return part_of(roots, scope, true, scalar_needs);
}

std::vector<Ref> array_scope(llvm::ArrayRef<Ref> roots, const While *scope) {
  return part_of(roots, scope, true, array_needs);
}

Refs roots_of(const While &loop) {
  Refs roots = indexed_arrays(loop.condition);
  roots.append(loop.step);
  return roots;
}

Refs surely_read_by(Ref array) {
  if (const auto *cond = array->as<Cond>())
    return indexed_arrays(cond->condition);
  const auto *loop = array->as<While>();
  return loop ? loop->initial : arrays_read_by(array);
}

} // namespace gridfold::ir
