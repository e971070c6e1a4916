#pragma once

#include "runtime/measure/workbench.h"

namespace gridfold::runtime {

/// Sweeps each variant of a user's kernel in turn, against the workbench's program. Returns false if it was
/// stopped.
bool sweep_own_kernel(Sweep &sweep, const OwnKernel &kernel, Workbench &bench);

} // namespace gridfold::runtime
