#include "analysis/fusion/code.h"

#include "ir/walk.h"

namespace gridfold::analysis {
namespace {

/// Beyond the number of any accumulator's leaf.
constexpr unsigned segment_number = 1 << 20;
constexpr unsigned coordinate_number = 2 * segment_number;

} // namespace

unsigned Formal::number() const {
  switch (role) {
  case Role::Position: return 0;
  case Role::Coordinate: return coordinate_number + which;
  case Role::First: return (2 * which) + 1;
  case Role::Second: return (2 * which) + 2;
  case Role::Segment: return segment_number;
  case Role::Any: return segment_number + 1;
  case Role::End: break;
  }
  return segment_number + 2;
}

std::optional<Formal> formal_of(Ref node) {
  using enum Formal::Role;
  const auto *parameter = node->as<ir::Parameter>();
  if (!parameter)
    return std::nullopt;
  if (parameter->index >= coordinate_number)
    return Formal{Coordinate, parameter->index - coordinate_number};
  for (const Formal::Role role : {Position, Segment, Any, End})
    if (Formal{role}.number() == parameter->index)
      return Formal{role};
  return Formal{parameter->index % 2 == 1 ? First : Second, (parameter->index - 1) / 2};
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
  return load.offset && formal_of(load.offset) == Formal{Formal::Role::Position} && !load.guarded;
}

} // namespace gridfold::analysis
