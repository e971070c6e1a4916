// For the tests of skeletons that a program's shapes select.
#pragma once

#include "tests/support/targets.h"

namespace gridfold::test {

struct LayoutCase {
  /// The program's sizes, in order.
  Shape sizes;
  /// A part of the layout of one of its kernels there.
  std::string layout;
};

/// Checks a program against the interpreter under the default policy and under `forced`, on inputs whose
/// floats round. Each case must plan `kernels` kernels.
void check_layout_cases(const Target &target, const std::string &text, std::size_t kernels,
                        const std::vector<LayoutCase> &cases, Forced forced = {96, 4, 2});

} // namespace gridfold::test
