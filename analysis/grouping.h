// The first half of fusion: which kernel computes each array.
#pragma once

#include "ir/program.h"

#include <llvm/ADT/DenseMap.h>

#include <vector>

namespace gridfold::analysis {

/// When a kernel has one of its arrays' values.
enum class Timing : std::uint8_t {
  Each,        ///< At each position.
  Once,        ///< With the total.
  EachAndOnce, ///< Both: the n + 1 values of `scanl` or `scanr`.
};

/// The arrays of one kernel.
struct Group {
  /// The fold or scan that it is built around, or its first map.
  ir::Ref leader;
  /// The arrays that it can store. It does so only where something reads them.
  std::vector<ir::Ref> members;
};

struct Place {
  unsigned group;
  Timing timing;
};

/// A map or a generate with no place is recomputed inside each kernel that reads it.
struct Grouping {
  /// Each comes after all that it reads.
  std::vector<Group> groups;
  llvm::DenseMap<ir::Ref, Place> places;
};

/// Fuses producers into their consumers, unless that would repeat costly work, and maps into the kernel that
/// makes their operand.
Grouping group_into_kernels(const ir::Program &program);

} // namespace gridfold::analysis
