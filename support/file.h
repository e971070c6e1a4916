#pragma once

#include <string>

namespace gridfold {

/// Reads to the end, so a pipe works too.
std::string read_whole_file(const std::string &path);

} // namespace gridfold
