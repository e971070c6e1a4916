#pragma once

#include "runtime/measure/workbench.h"

namespace gridfold::runtime {

/// A list of kernels that needs nothing but its inputs to run: a whole program, or one of its stages.
struct Sample {
  Lowering *lowering;
  std::shared_ptr<const Signature> signature;
  /// Empty for a whole program, whose inputs are the workbench's.
  std::optional<std::vector<Array>> inputs = std::nullopt;
};

/// A staged program is run once. Each stage that it reaches gives a sample, from the first of its runs with
/// the most elements.
std::vector<Sample> samples_of(Workbench &bench);

} // namespace gridfold::runtime
