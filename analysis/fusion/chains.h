// The step of fusion that joins kernels over the same rows, where each needs only its own row of what the
// earlier ones make. A softmax is two folds and a map in a chain.
#pragma once

#include "analysis/fusion/equal_extents.h"
#include "analysis/fusion/kernel.h"

namespace gridfold::analysis {

void chain_rows(Schedule &schedule, const EqualExtents &extents);

/// The same schedule, with the passes of each chain that `must_part` as kernels of their own. If there is no
/// such chain, it is no copy.
std::shared_ptr<const Schedule> part_chains(std::shared_ptr<const Schedule> schedule,
                                            llvm::function_ref<bool(const Kernel &)> must_part);

} // namespace gridfold::analysis
