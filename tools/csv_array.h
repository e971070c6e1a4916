#pragma once

#include "tools/selection.h"

#include <gridfold/runtime/array.h>

namespace gridfold::tool {

/// A host array from a table in UTF-8: a vector from a column, a vector of tuples from a column for each
/// primitive, a matrix from any number of columns, or a scalar from one row. The selection's part lists
/// columns, by name or by number from 1. Whatever could be read in two ways is refused, with its line and
/// column.
Array read_csv_array(std::string_view text, const Type &type, int rank, const Selection &selection);

} // namespace gridfold::tool
