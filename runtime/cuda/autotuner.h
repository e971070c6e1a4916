// The autotune policy, as runs carry it out. Each of the caller's launches tries one contender for each
// kernel, between events that later launches read. First each contender runs once. The three fastest and the
// default then take turns, and the least median wins.
#pragma once

#include "runtime/cuda/preparation.h"

namespace gridfold::runtime {

/// It has a succession if any of the kernels is still to be autotuned.
std::shared_ptr<CudaPrepared> with_autotuner(const std::shared_ptr<const Preparation> &work,
                                             std::vector<PlannedKernel> kernels);

} // namespace gridfold::runtime
