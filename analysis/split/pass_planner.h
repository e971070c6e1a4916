// The steps for a stretch of a program that has no loop or conditional left in it.
#pragma once

#include "analysis/split/steps.h"

namespace gridfold::analysis::split {

/// What a run holds at some point.
struct Held {
  /// Whole arrays and sizes, and split arrays that have been gathered.
  Known wholes;
  Known parts;
  /// The scans whose totals are known.
  Known trees;

  bool has(Ref array) const { return wholes.count(array) + parts.count(array) > 0; }
};

/// What must be computed for `roots`, operands first.
std::vector<Ref> lacking_for(llvm::ArrayRef<Ref> roots, const Held &held);

struct PassPlanning {
  Splitting &splitting;
  const Cuts &cuts;
  bool has_one_rank;
};

/// Adds the steps after which `held` has all of `wanted`.
void plan_passes(const PassPlanning &planning, llvm::ArrayRef<Ref> wanted, Held &held, Steps &steps);

} // namespace gridfold::analysis::split
