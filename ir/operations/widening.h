#pragma once

#include "ir/module.h"

#include <optional>

namespace gridfold::ir {

/// The node for a fold or a scan. Where a leaf is a sum or a product of 16-bit floats, it is a map to `f32`,
/// the operation in that type, and a map back that rounds once. At rank 0 that last is a scalar expression.
///
/// A float sum in disguise, such as `a + b * 1`, is spelled plainly. Otherwise it would be a sum for a
/// kernel, which has been through the passes, and not for the interpreter.
Ref make_accumulating(Module &module, Fold fold);
Ref make_accumulating(Module &module, Scan scan);

/// The parts of that, as functions, for an operation that wraps a user's operator in one of its own.
struct Widening {
  Ref widen;
  Ref body;
  Ref narrow;
};

/// None if the fold's operator can stay as it is.
std::optional<Widening> widening_of(Module &module, Ref fold);

} // namespace gridfold::ir
