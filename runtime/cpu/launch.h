#pragma once

#include "runtime/cpu/worker.h"

namespace gridfold::runtime::cpu {

/// Runs a kernel to its end. The job need not have been measured.
void launch_kernel(Job job);

} // namespace gridfold::runtime::cpu
