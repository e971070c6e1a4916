#pragma once

#include "analysis/fusion/kernel.h"

namespace gridfold::analysis {

/// 16 hex digits from a kernel's code and arguments. Tuning files store them, so they depend on no name, no
/// enumerator's value and nothing in the skeletons, and a test pins some.
std::string fingerprint_of(const Kernel &kernel);

} // namespace gridfold::analysis
