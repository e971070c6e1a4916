#pragma once

#include "tools/selection.h"

#include <gridfold/runtime/array.h>

namespace gridfold::tool {

/// A host array from an archive of .npy files, as numpy.savez and savez_compressed write. An only member
/// needs no selecting.
Array read_npz(const std::string &path, const Selection &selection);

} // namespace gridfold::tool
