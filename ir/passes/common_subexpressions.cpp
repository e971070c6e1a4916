#include "ir/passes/passes.h"

#include "ir/op_table.h"
#include "ir/walk.h"

#include <llvm/ADT/DenseMap.h>

namespace gridfold::ir {
namespace {

/// Constants go last, and the rest by age.
bool goes_before(Ref a, Ref b) {
  return std::pair(a->as<Constant>() != nullptr, a->id) < std::pair(b->as<Constant>() != nullptr, b->id);
}

Map without_repeats(Module &module, const Map &map) {
  Map result{{}, nullptr, map.is_barrier};
  llvm::SmallDenseMap<Ref, unsigned> positions;
  Refs parameters;
  for (Ref array : map.arrays) {
    const auto [entry, added] = positions.try_emplace(array, static_cast<unsigned>(result.arrays.size()));
    if (added)
      result.arrays.push_back(array);
    parameters.push_back(module.make(Parameter{array->type, entry->second}));
  }
  result.body = call(module, map.body, parameters);
  return result;
}

} // namespace

Kind canonical(Kind kind) {
  auto *apply = std::get_if<Apply>(&kind);
  if (!apply || apply->operands.size() != 2)
    return kind;
  const bool is_mirrored = apply->op == Op::Gt || apply->op == Op::Ge;
  if (is_mirrored ||
      (info(apply->op).has(OpInfo::Commutative) && goes_before(apply->operands[1], apply->operands[0])))
    std::swap(apply->operands[0], apply->operands[1]);
  if (is_mirrored)
    apply->op = apply->op == Op::Gt ? Op::Lt : Op::Le;
  return kind;
}

Program share_common_subexpressions(const Program &program) {
  return rewrite(program, [](Module &module, Kind kind) {
    if (const auto *map = std::get_if<Map>(&kind))
      return module.make(without_repeats(module, *map));
    return module.make(canonical(std::move(kind)));
  });
}

} // namespace gridfold::ir
