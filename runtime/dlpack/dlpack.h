#pragma once

#include "runtime/cuda/driver.h"
#include "runtime/dlpack/tensors.h"

namespace gridfold::runtime {

/// The GPU that a tensor on a GPU belongs to. `driver` may be null.
int ordinal_of(const DLTensor &tensor, const Driver *driver);

} // namespace gridfold::runtime
