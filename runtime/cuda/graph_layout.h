#pragma once

#include "runtime/cuda/prepared.h"

namespace gridfold::runtime {

/// A staged program as one graph, in which the device takes every decision. Its staging must be `fixed`.
/// It is null if some stage cannot run at these sizes, since only a run can tell whether that is reached.
std::shared_ptr<CudaPrepared> lay_out_graph(const Staged &staged, const ir::Sizes &sizes, const Gpu &gpu);

/// Those that it would have, if they all fit.
std::vector<SizedStage> stages_in_graph(const Staged &staged, const ir::Sizes &sizes, const Gpu &gpu);

} // namespace gridfold::runtime
