#include "analysis/fusion/equal_extents.h"

#include "ir/shapes.h"

#include <llvm/ADT/EquivalenceClasses.h>

namespace gridfold::analysis {

EqualExtents::EqualExtents(const ir::Program &program) {
  llvm::EquivalenceClasses<ir::Ref> classes;
  std::vector<ir::Ref> extents;
  const auto is_plain = [](ir::Ref extent) { return !extent->has_loop && ir::is_fixed(extent); };
  for (ir::Ref array : ir::arrays_of(program)) {
    const auto *map = array->as<ir::Map>();
    for (ir::Ref operand : map ? map->arrays : ir::Refs())
      for (const auto &[own, other] : llvm::zip(array->shape, operand->shape))
        if (own != other && is_plain(own) && is_plain(other)) {
          classes.unionSets(own, other);
          extents.insert(extents.end(), {own, other});
        }
  }
  // A constant is best, and then the oldest, which is the simplest.
  llvm::sort(extents, [](ir::Ref a, ir::Ref b) {
    return std::pair(!a->as<ir::Constant>(), a->id) < std::pair(!b->as<ir::Constant>(), b->id);
  });
  llvm::DenseMap<ir::Ref, ir::Ref> best;
  for (ir::Ref extent : extents)
    leaders_[extent] = best.try_emplace(classes.getLeaderValue(extent), extent).first->second;
}

ir::Ref EqualExtents::leader_of(ir::Ref extent) const {
  const auto found = leaders_.find(extent);
  return found == leaders_.end() ? extent : found->second;
}

bool EqualExtents::are_equal(llvm::ArrayRef<ir::Ref> a, llvm::ArrayRef<ir::Ref> b) const {
  return std::ranges::equal(a, b, [&](ir::Ref x, ir::Ref y) { return leader_of(x) == leader_of(y); });
}

} // namespace gridfold::analysis
