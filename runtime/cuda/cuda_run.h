#pragma once

#include "runtime/cuda/prepared.h"

namespace gridfold::runtime {

/// A run on a GPU. All allocation and copying happens here, so a launch only enqueues, unless its kernels
/// change as a `Succession` says. A run with a milestone keeps those that it is given.
std::shared_ptr<Run> bind_cuda(std::shared_ptr<CudaPrepared> prepared, const Signature &signature,
                               std::vector<Array> inputs, std::vector<Array> outputs, GpuStream stream,
                               Milestone milestone = nullptr);

} // namespace gridfold::runtime
