// The second step of fusion: which kernel computes each array that is not inlined.
#pragma once

#include "analysis/fusion/equal_extents.h"

#include <llvm/ADT/DenseMap.h>

#include <vector>

namespace gridfold::analysis {

/// When a kernel has one of its arrays' values.
enum class Timing : std::uint8_t {
  Early,       ///< At each position, before anything is combined.
  Each,        ///< At each position, once the scans have got there.
  Once,        ///< With the scans' totals.
  EachAndOnce, ///< Both of those: the n + 1 values of `scanl` or `scanr`.
  Folded,      ///< With the folds' totals.
  Scattered,   ///< At positions other than the kernel's own, so only in memory.
};

struct Place {
  unsigned group;
  Timing timing;
};

/// An array with no place is an input, or is recomputed inside each kernel that reads it.
struct Grouping {
  /// The arrays that each kernel can store. It does so only where something reads them. Each group comes
  /// after all that it reads.
  std::vector<std::vector<ir::Ref>> groups;
  llvm::DenseMap<ir::Ref, Place> places;
  EqualExtents equal_extents;
};

/// Puts each array in the kernel that makes its operands or that reads the same ones, where that kernel can
/// take it.
Grouping group_into_kernels(const ir::Program &program);

} // namespace gridfold::analysis
