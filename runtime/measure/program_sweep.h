#pragma once

#include "runtime/measure/workbench.h"

namespace gridfold::runtime {

/// Sweeps each kernel of the workbench's program in turn. Returns false if it was stopped.
bool sweep_program(Sweep &sweep, Workbench &bench);

} // namespace gridfold::runtime
