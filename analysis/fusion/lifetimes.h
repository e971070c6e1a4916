#pragma once

#include "analysis/fusion/kernel.h"
#include "analysis/fusion/shape_of.h"

#include <llvm/ADT/DenseMap.h>

namespace gridfold::analysis {

std::size_t bytes_of(const Leaf &leaf, const ShapeOf &shape_of);

/// Where each leaf that is neither an input nor an output lies in one allocation. Its room is used again once
/// the last kernel that reads it is done.
struct Temporaries {
  Temporaries(const Schedule &schedule, const ShapeOf &shape_of);

  llvm::DenseMap<std::pair<Ref, unsigned>, std::size_t> offsets;
  std::size_t bytes = 0;
};

} // namespace gridfold::analysis
