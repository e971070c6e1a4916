#pragma once

#include "analysis/fusion/kernel.h"

namespace gridfold::analysis {

/// Reads a kernel's code, and fills in its arguments, its streams and the figures in its traits.
void describe_interface(Kernel &kernel);

} // namespace gridfold::analysis
