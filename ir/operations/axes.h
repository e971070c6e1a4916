// The core folds and scans know only the last axis. Any other is moved there and back, by the very nodes that
// `transpose` makes, so that both spellings get the same kernels.
#pragma once

#include "ir/module.h"

namespace gridfold::ir {

/// An axis counts from 0, or back from -1.
std::size_t checked_axis(std::string_view operation, std::int64_t axis, int rank);

/// Axis i of the result is axis `order[i]` of the array.
Ref transposed(Module &module, Ref array, llvm::ArrayRef<std::size_t> order);

// In these two the other axes keep their order, and the operation lends its name to the node.
Ref with_axis_last(Module &module, std::string_view operation, Ref array, std::int64_t axis);
Ref with_last_axis_at(Module &module, std::string_view operation, Ref array, std::int64_t axis);

} // namespace gridfold::ir
