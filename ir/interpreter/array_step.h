// The meaning of each array operation that is not control flow.
#pragma once

#include "ir/evaluator.h"

namespace gridfold::ir {

/// Computes one array from the arrays in the environment. Its shapes must have been checked.
HostArray compute_array(Ref array, const Shape &shape, const Environment &environment);

} // namespace gridfold::ir
