// The path of a warm call, from Python's objects to a launch and back.
#pragma once

#include "python/arrays/operands.h"

namespace gridfold::python {

/// The arrays of a tuple of arguments, for a program's inputs. They last as long as they are held.
std::vector<Array> arrays_for(const std::vector<Port> &ports, nb::handle arguments);

void bind_calls(nb::module_ &module);

} // namespace gridfold::python
