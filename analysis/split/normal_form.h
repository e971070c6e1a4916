#pragma once

#include "ir/program.h"

namespace gridfold::analysis::split {

/// The same program, in which only a few kinds of operation cross a cut along the size: folds, inclusive and
/// exclusive scans, counts, permutes of integers that commute, and segmented folds whose seed changes
/// nothing. A segmented scan is left only for float sums, and each of its elements says whether it starts a
/// segment.
ir::Program to_normal_form(const ir::Program &program, const std::string &size);

} // namespace gridfold::analysis::split
