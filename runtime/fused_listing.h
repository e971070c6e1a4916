#pragma once

#include "runtime/lowering.h"

namespace gridfold::runtime {

/// The optimised program as text, followed by comments that say what each kernel does with its arrays. A
/// program in stages gives one such text for each.
std::string list_fused(Lowering &lowering);

} // namespace gridfold::runtime
