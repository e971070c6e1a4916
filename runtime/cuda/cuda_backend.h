#pragma once

#include "runtime/backend.h"

namespace gridfold::runtime {

extern const BackendEntry cuda_backend;

} // namespace gridfold::runtime
