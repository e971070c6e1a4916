#pragma once

#include <gridfold/support/export.h>

namespace gridfold {

/// The version of the library that is loaded, as in "0.1.0".
GRIDFOLD_API const char *version();

} // namespace gridfold
