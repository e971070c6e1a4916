#pragma once

#include <gridfold/analysis/sweep.h>

namespace gridfold::analysis {

/// A launch's microseconds, from the measured launches that are most like it. It is empty if none is near. No
/// model of speed has a part in it, since a policy that goes by that model would then judge itself.
std::optional<double> estimate_time(const KernelSweep &kernel, const Launch &launch);

} // namespace gridfold::analysis
