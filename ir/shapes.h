#pragma once

#include "ir/evaluator.h"
#include "ir/program.h"

#include <span>

namespace gridfold::ir {

/// The values of `Program::sizes`, in order.
using Sizes = std::vector<std::int64_t>;

/// The shape of every array in a program, for given sizes.
class Shapes {
public:
  /// Throws if the sizes break a rule: a negative extent, a map over different shapes, or `fold1` of nothing.
  /// Passes may drop the operands that break one, so the program as written is the one to check.
  Shapes(const Program &program, const Sizes &sizes);

  Shape of(Ref array) const;
  std::int64_t count(Ref array) const { return element_count(of(array)); }
  /// An environment with the sizes and no arrays.
  const Environment &environment() const { return environment_; }

private:
  void evaluate_extents(Ref array);
  void check(Ref array) const;

  Environment environment_;
  llvm::DenseMap<Ref, std::int64_t> extents_;
};

} // namespace gridfold::ir
