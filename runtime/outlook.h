// What a program will launch, worked out before it runs: its plan, and its code.
#pragma once

#include "runtime/compilation.h"
#include "runtime/planning.h"

namespace gridfold::runtime {

/// For a program in stages, this joins their plans, and guesses the sizes that only a run can tell.
Plan plan_program(Compilation &compilation, const ir::Sizes &sizes, const DeviceProfile &device,
                  const Resolve &resolve);

/// The optimised program as text, followed by comments that say what each kernel does with its arrays. A
/// program in stages gives one such text for each.
std::string list_fused(Compilation &compilation);

/// All kernels as one module of CUDA C++, PTX or machine code. With no sizes, they are those for large
/// arrays.
std::string list_kernels(Compilation &compilation, const std::optional<ir::Sizes> &sizes,
                         const DeviceProfile &device, Stage stage);

} // namespace gridfold::runtime
