// Runs in pieces, on ranks that a Python object stands for.
#pragma once

#include "python/arrays/interpreter.h"

namespace gridfold::python {

void bind_split(nb::module_ &module);

} // namespace gridfold::python
