#pragma once

#include "runtime/compilation.h"
#include "runtime/planning.h"

namespace gridfold::runtime {

/// Resolves each variant that the program's policies pick at any size, in every layout of every stage's
/// kernels.
void precompile(Compilation &compilation, const DeviceProfile &device, const Resolve &resolve);

} // namespace gridfold::runtime
