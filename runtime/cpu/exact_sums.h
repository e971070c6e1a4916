#pragma once

#include "runtime/cpu/tables.h"

namespace gridfold::runtime::cpu {

/// For some leaves of `f32` and `f64`. `result` has all leaves, with their defaults.
std::vector<std::unique_ptr<LeafUpdater>> make_exact_sums(const Job &job, const Route &route,
                                                          const Columns &result,
                                                          llvm::ArrayRef<std::size_t> leaves);

} // namespace gridfold::runtime::cpu
