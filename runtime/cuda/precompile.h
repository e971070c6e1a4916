#pragma once

#include "runtime/cuda/planning.h"
#include "runtime/lowering.h"

namespace gridfold::runtime {

/// Resolves each variant that the program's policies pick at any size, in every layout of every stage's
/// kernels.
void precompile(Lowering &lowering, const DeviceProfile &device, const Resolve &resolve);

} // namespace gridfold::runtime
