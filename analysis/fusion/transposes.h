// A scan along another axis than the last is a scan between two transposes. The second must be written by the
// scan's own kernel, or the scan would store its result across the grain of memory.
#pragma once

#include "ir/program.h"

#include <llvm/ADT/DenseSet.h>

#include <optional>

namespace gridfold::analysis {

/// A generate that only reorders the axes of an array.
struct Transposition {
  ir::Ref source;
  /// For each of its own axes, which of the source's that is.
  llvm::SmallVector<unsigned> order;
};

std::optional<Transposition> as_transposition(ir::Ref array);

/// Those that put such a scan's result, or a map of it, back in the order that it was read in. `arrays` has
/// operands first.
llvm::DenseSet<ir::Ref> restoring_transposes(llvm::ArrayRef<ir::Ref> arrays);

/// Moves each of them behind the maps that follow it, so that those fuse with the scan.
ir::Program sink_transposes(const ir::Program &program);

} // namespace gridfold::analysis
