#pragma once

#include "analysis/kernel.h"

#include <string>

namespace gridfold::codegen {

/// The CUDA C++ of one kernel: its small functions, and an entry point that hands them to its skeleton.
std::string emit_source(const analysis::Kernel &kernel, int items_per_thread);

} // namespace gridfold::codegen
