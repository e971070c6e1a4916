#include "ir/passes/passes.h"

#include "ir/walk.h"

#include <llvm/ADT/SmallBitVector.h>

namespace gridfold::ir {
namespace {

Map without_unread_arrays(Module &module, const Map &map) {
  llvm::SmallBitVector read(static_cast<unsigned>(map.arrays.size()));
  for (Ref node : scalar_nodes(map.body))
    if (const auto *parameter = node->as<Parameter>())
      read.set(parameter->index);
  // A map needs one array for its shape. No kernel will load it.
  if (read.none())
    read.set(0);
  Map result{{}, nullptr, map.is_barrier};
  Refs parameters(map.arrays.size(), nullptr);
  for (const unsigned i : read.set_bits()) {
    parameters[i] = module.make(Parameter{map.arrays[i]->type, static_cast<unsigned>(result.arrays.size())});
    result.arrays.push_back(map.arrays[i]);
  }
  result.body = call(module, map.body, parameters);
  return result;
}

} // namespace

Program remove_dead_code(const Program &program) {
  return rewrite(program, [](Module &module, Kind kind) {
    if (const auto *map = std::get_if<Map>(&kind))
      return module.make(without_unread_arrays(module, *map));
    return module.make(std::move(kind));
  });
}

} // namespace gridfold::ir
