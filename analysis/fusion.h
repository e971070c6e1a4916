#pragma once

#include "analysis/kernel.h"

namespace gridfold::analysis {

/// Optimises a program, groups its operations into kernels, and composes each kernel's functions. A kernel
/// writes only the leaves that an output or a later kernel needs, and one that writes nothing is dropped.
Schedule fuse(const ir::Program &program);

} // namespace gridfold::analysis
