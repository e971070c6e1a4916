// The figures of a plan that are alike on every back end.
#pragma once

#include "analysis/fusion/shape_of.h"

#include <gridfold/analysis/plan.h>

namespace gridfold::runtime {

/// Fills in the bytes and their accuracy, for a plan that has its kernels, their scratch and its temporaries.
void count_bytes(Plan &plan, const analysis::Schedule &schedule, const analysis::ShapeOf &shape_of);

/// As a KernelPlan has them.
std::vector<int> lines_of(llvm::ArrayRef<ir::Ref> arrays);

} // namespace gridfold::runtime
