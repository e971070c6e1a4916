#pragma once

#include "runtime/backend.h"

namespace gridfold::runtime {

/// The specification. It takes each program whole, so that it shares neither staging nor fusion with the back
/// ends that are tested against it.
extern const BackendEntry interpreter_backend;

} // namespace gridfold::runtime
