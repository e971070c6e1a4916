#pragma once

#include "ir/operations/named_operations.h"

namespace gridfold::ir {

/// NumPy's `broadcast_to`. Where the program shows which axes repeat, it is the `generate` that `replicate`
/// gives. On any other axis the index is `i * (n == 1 ? 0 : 1)`, which is still a stride.
Values broadcast(const Call &call);

} // namespace gridfold::ir
