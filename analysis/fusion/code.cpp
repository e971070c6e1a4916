#include "analysis/fusion/code.h"

namespace gridfold::analysis {
namespace {

/// Beyond the number of any accumulator's leaf.
constexpr unsigned segment_number = 1 << 20;

} // namespace

unsigned Formal::number() const {
  switch (role) {
  case Role::Position: return 0;
  case Role::First: return (2 * leaf) + 1;
  case Role::Second: return (2 * leaf) + 2;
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
  for (const Formal::Role role : {Position, Segment, Any, End})
    if (Formal{role}.number() == parameter->index)
      return Formal{role};
  return Formal{parameter->index % 2 == 1 ? First : Second, (parameter->index - 1) / 2};
}

bool is_stream(const ir::Load &load) {
  return load.offset && formal_of(load.offset) == Formal{Formal::Role::Position} && !load.guarded;
}

} // namespace gridfold::analysis
