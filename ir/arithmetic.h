#pragma once

#include "ir/primitive.h"

#include <gridfold/ir/op.h>

namespace gridfold::ir {

/// The reference meaning of a scalar operation on operands of `type`; those beyond its arity are ignored.
/// It is total: an integer division by zero gives 0, and the caller reports the fault.
Bits compute(Op op, Primitive type, Bits a, Bits b = 0, Bits c = 0);

} // namespace gridfold::ir
