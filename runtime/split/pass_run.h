#pragma once

#include "runtime/split/run_state.h"

namespace gridfold::runtime::split {

/// Takes this rank's pieces through a pass, and then joins its totals with the other ranks'.
void run_pass(RunState &state, const Pass &pass);

} // namespace gridfold::runtime::split
