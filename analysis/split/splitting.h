#pragma once

#include "analysis/split/steps.h"

namespace gridfold::analysis::split {

/// Throws, naming an operation, if the program does not split along that size. It has no foreign calls.
/// `size` may list several with commas, which then become the first.
Splitting split_along(const ir::Program &program, const std::string &size, bool has_one_rank);

/// Calls `visit` with each step, inner ones too, and with when it runs.
void for_each_step(const Steps &steps, llvm::function_ref<void(const Step &, const std::string &when)> visit,
                   const std::string &when = "");

} // namespace gridfold::analysis::split
