#pragma once

#include "codegen/cpu/assembly.h"

namespace gridfold::codegen::cpu {

/// What `ir::convert` does, in each lane.
Register write_cast(Assembly &code, const Register &value, Primitive from, Primitive to);

} // namespace gridfold::codegen::cpu
