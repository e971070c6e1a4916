#pragma once

#include "analysis/fusion/kernel.h"
#include "ir/passes/lower_permutes.h"

namespace gridfold::analysis {

/// How often each name has been given. Profiles and messages must tell all of a program's kernels apart.
using KernelNames = std::map<std::string, int>;

/// Optimises a program, groups its operations into kernels, and composes each kernel's functions. A kernel
/// writes only the leaves that an output or a later kernel needs, and one that writes nothing is dropped.
Schedule fuse(const ir::Program &program, KernelNames &names, ir::SumForm sums = ir::SumForm::Digits);

} // namespace gridfold::analysis
