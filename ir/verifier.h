#pragma once

#include "ir/program.h"

namespace gridfold::ir {

/// Checks what no single node can know (typing.h checks the rest as nodes are made): that parameters match
/// their operation, that every size is bound and every input declared, and that scalars and arrays stand
/// where they belong.
void verify(const Program &program);

} // namespace gridfold::ir
