// The VALUE of --input NAME=VALUE: JSON, a file, or a part of a file.
#pragma once

#include <gridfold/ir/program.h>
#include <gridfold/runtime/split.h>

#include <optional>
#include <string>

namespace gridfold::tool {

/// FILE or FILE:PART.
struct InputPath {
  std::string file;
  std::optional<std::string> part;
};

/// Empty for JSON written in place. The file is the longest start of the value that exists, so both it and
/// the part may have colons.
std::optional<InputPath> find_input_path(const std::string &value);

/// A long .npy file is read only as it is needed.
Source open_input(const Port &port, const std::string &value);
Array loaded(const Source &source);

Array read_input(const Port &port, const std::string &value);

} // namespace gridfold::tool
