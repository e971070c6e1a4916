// The step of fusion that joins kernels over the same rows, where each needs only its own row of what the
// earlier ones make. A softmax is two folds and a map in a chain.
#pragma once

#include "analysis/fusion/equal_extents.h"
#include "analysis/fusion/kernel.h"

namespace gridfold::analysis {

void chain_rows(Schedule &schedule, const EqualExtents &extents);

/// The same schedule, with the passes of each chain that `must_part` as kernels of their own. It is empty if
/// there is no such chain.
std::optional<Schedule> part_chains(const Schedule &schedule,
                                    llvm::function_ref<bool(const Kernel &)> must_part);

} // namespace gridfold::analysis
