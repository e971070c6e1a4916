// Finding the speed model's constants from sweeps.
#pragma once

#include "analysis/launch/speed_constants.h"

#include <gridfold/analysis/sweep.h>

namespace gridfold::analysis {

/// Every constant of every skeleton, from what the hardware suggests.
ConstantTable fit_constants(std::span<const Sweep> sweeps);

} // namespace gridfold::analysis
