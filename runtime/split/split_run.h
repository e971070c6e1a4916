#pragma once

#include <gridfold/runtime/split.h>

namespace gridfold::runtime::split {

using gridfold::Part;

/// `run_split`, within that many bytes; or with 0, within the usual room.
std::vector<Part> run_in_pieces(const Executable &executable, const std::string &size,
                                const std::vector<Source> &inputs, const SplitOptions &options,
                                std::size_t room);

} // namespace gridfold::runtime::split
