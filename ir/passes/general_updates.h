#pragma once

#include "ir/module.h"

namespace gridfold::ir {

/// Makes a permute that neither adds floats nor overwrites, in a form that a kernel can do: with atomics, or
/// with unique indices. The result has the same bits as when its values are taken in turn.
Ref make_general_permute(Module &module, const Permute &permute);

/// Makes one permute in which each sum of floats is `old + new`, and each other leaf has an atomic. Null if
/// the function has no such form.
Ref make_permute_with_sums(Module &module, const Permute &permute);

} // namespace gridfold::ir
