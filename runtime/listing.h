#pragma once

#include "analysis/kernel.h"

#include <gridfold/runtime/executable.h>

namespace gridfold::runtime {

/// The optimised program as text, followed by comments that say what each kernel does with its arrays.
std::string list_fused(const analysis::Schedule &schedule);

/// All of a plan's kernels as one module of CUDA C++, PTX or machine code.
std::string list_kernels(const analysis::Schedule &schedule, const Plan &plan, const DeviceProfile &device,
                         Stage stage);

} // namespace gridfold::runtime
