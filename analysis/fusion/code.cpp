#include "analysis/fusion/code.h"

#include "ir/walk.h"

namespace gridfold::analysis {

bool is_formal(Ref node, Formal::Role role) {
  const auto *formal = node->as<Formal>();
  return formal && formal->role == role && formal->which == 0;
}

std::vector<const ir::Load *> loads_of(llvm::ArrayRef<const Code *> code) {
  Refs roots;
  for (const Code *each : code)
    roots.append(each->roots());
  std::vector<const ir::Load *> loads;
  for (Ref node : ir::scalar_nodes(roots))
    if (const auto *load = node->as<ir::Load>())
      loads.push_back(load);
  return loads;
}

bool is_stream(const ir::Load &load) {
  return load.offset && is_formal(load.offset, Formal::Role::Position) && !load.guarded;
}

} // namespace gridfold::analysis
