// A first call that does not wait for the tuned kernels. Stand-ins run until those have been compiled in the
// background, or until the stand-ins have used up their allowance of the device's time.
#pragma once

#include "runtime/cuda/preparation.h"

namespace gridfold::runtime {

/// With `may_stand_in`, a kernel under the default policy or `autotune` gets a stand-in if its own variant is
/// in no cache. Otherwise this compiles all of those.
std::shared_ptr<CudaPrepared> prepare_kernels(const std::shared_ptr<const Preparation> &work,
                                              bool may_stand_in);

} // namespace gridfold::runtime
