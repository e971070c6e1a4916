#pragma once

#include "tools/files.h"

#include <gridfold/runtime/array.h>

namespace gridfold::tool {

/// A host array from the bytes of a .npy file, in either byte order and either element order.
Array read_npy(std::string_view file);

/// A tuple becomes a structured type with fields f0, f1 and so on.
void write_npy(const Array &host, OutputFile &file);

} // namespace gridfold::tool
