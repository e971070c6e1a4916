#pragma once

#include "ir/host_array.h"
#include "ir/shapes.h"

#include <vector>

namespace gridfold::ir {

/// The specification in runnable form: one operation at a time, each fold and scan strictly in order.
/// The inputs must have the program's types, and the shapes in `shapes`. An output may share an input's
/// memory.
std::vector<HostArray> interpret(const Program &program, const Shapes &shapes,
                                 std::span<const HostArray> inputs);

} // namespace gridfold::ir
