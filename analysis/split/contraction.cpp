#include "analysis/split/contraction.h"

#include "ir/array_forms.h"
#include "ir/fault.h"
#include "ir/operators.h"
#include "ir/tuples.h"

namespace gridfold::analysis::split {
namespace {

void note_kernel(const Kernel &kernel, Contractions &found) {
  if (const auto *chain = kernel.as<ChainBody>())
    for (const Kernel &pass : chain->passes)
      note_kernel(pass, found);
  if (const PairTiles tiles = pair_tiles(kernel); tiles != PairTiles{} && may_contract(kernel))
    for (Ref array : kernel.computed)
      if (array->as<ir::Fold>())
        found.emplace(ir::fault_place(array), tiles);
}

} // namespace

void note_contractions(const Schedule &schedule, Contractions &found) {
  for (const Kernel &kernel : schedule.kernels)
    note_kernel(kernel, found);
}

bool is_among(Ref fold, const Contractions &contractions) {
  return llvm::is_contained(llvm::make_first_range(contractions), ir::fault_place(fold));
}

Ref with_products_hidden(ir::Module &module, Ref array) {
  Refs leaves = ir::ArrayForms(module).leaves_of(module.make(ir::Parameter{array->type, 0}));
  for (Ref &leaf : leaves)
    leaf = ir::is_float(leaf->type.primitive()) ? module.apply(Op::Copysign, {leaf, leaf}) : leaf;
  return module.make(ir::Map{{array}, ir::join_leaves(module, array->type, leaves)});
}

ir::Program contracting_only(const ir::Program &program, const Contractions &allowed) {
  return ir::rewrite(program, [&](ir::Module &module, ir::Kind kind) {
    Ref node = module.make(kind);
    auto *fold = std::get_if<ir::Fold>(&kind);
    if (!fold || fold->offsets || node->rank() == 0 || !ir::nesting_of(node).has_only_sums() ||
        is_among(node, allowed))
      return node;
    fold->array = with_products_hidden(module, fold->array);
    return module.make(std::move(kind));
  });
}

} // namespace gridfold::analysis::split
