// Arrays as JSON: nested lists for the axes, a list for a tuple, and "nan", "inf" and "-inf" for those
// floats. Python's NaN, Infinity and -Infinity are read too.
#pragma once

#include "tools/selection.h"

#include <gridfold/runtime/array.h>
#include <gridfold/support/error.h>

#include <string>
#include <string_view>

namespace gridfold::tool {

/// An error of syntax, as opposed to a value that does not suit its type.
struct NotJson : Error {
  using Error::Error;
};

/// A host array of a known type and rank. No value is ever changed to make it fit, beyond rounding a float.
/// Of an object, it reads the selected key.
Array read_json_array(std::string_view text, const Type &type, int rank, const Selection &selection = {});

/// Each float is the shortest decimal that gives it back. With `edge` above 0, a long axis shows only that
/// many entries at each end, around "...".
std::string write_json_array(const Array &host, std::int64_t edge = 0);

} // namespace gridfold::tool
