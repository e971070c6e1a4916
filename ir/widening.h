#pragma once

#include "ir/module.h"

namespace gridfold::ir {

/// The node for a fold or a scan. Where a leaf is a sum or a product of 16-bit floats, it is a map to `f32`,
/// the operation in that type, and a map back that rounds once. At rank 0 that last is a scalar expression.
///
/// A float sum in disguise, such as `a + b * 1`, is spelled plainly. Otherwise it would be a sum for a
/// kernel, which has been through the passes, and not for the interpreter.
Ref make_accumulating(Module &module, Fold fold);
Ref make_accumulating(Module &module, Scan scan);

} // namespace gridfold::ir
