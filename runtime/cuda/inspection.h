// A program's plan and code for a GPU, which need not be in this machine.
#pragma once

#include "runtime/cuda/planning.h"
#include "runtime/lowering.h"

namespace gridfold::runtime {

/// For a program in stages, this joins their plans, and guesses the sizes that only a run can tell.
Plan plan_program(Lowering &lowering, const ir::Sizes &sizes, const DeviceProfile &device,
                  const Resolve &resolve);

/// All kernels as one module of CUDA C++, PTX or machine code. With no sizes, they are those for large
/// arrays.
std::string list_kernels(Lowering &lowering, const std::optional<ir::Sizes> &sizes,
                         const DeviceProfile &device, Stage stage);

} // namespace gridfold::runtime
