// The options of `sweep` that describe a user's own kernel.
#pragma once

#include <gridfold/runtime/measure.h>

#include <CLI/CLI.hpp>

namespace gridfold::tool {

struct OwnKernelArguments {
  std::string reference;
  /// As NAME=V,V...
  std::vector<std::string> defines;
  /// But for its file and its parameters.
  OwnKernel kernel;
};

void add_own_kernel_options(CLI::App &command, OwnKernelArguments &arguments, SweepOptions &options);

/// Empty if the file is to be read as a program.
std::optional<OwnKernel> read_own_kernel(const OwnKernelArguments &arguments, const std::string &file);

} // namespace gridfold::tool
