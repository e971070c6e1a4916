#pragma once

#include "runtime/binding.h"
#include "runtime/prepared.h"
#include "runtime/run.h"

namespace gridfold::runtime {

/// A run on a GPU. All allocation and copying happens here, so a launch only enqueues.
std::shared_ptr<Run> bind_cuda(std::shared_ptr<Prepared> prepared, const Signature &signature,
                               std::vector<Array> inputs, std::vector<Array> outputs, GpuStream stream);

} // namespace gridfold::runtime
