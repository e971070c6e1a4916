#pragma once

#include <cstddef>
#include <string>

namespace gridfold {

/// Reads to the end, so a pipe works too. It refuses a file of more than `max_bytes`.
std::string read_whole_file(const std::string &path, std::size_t max_bytes = 256 << 20);

} // namespace gridfold
