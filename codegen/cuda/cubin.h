// What a cubin says of its kernels, read with no driver.
#pragma once

#include <gridfold/analysis/occupancy.h>

#include <string>
#include <vector>

namespace gridfold::codegen {

struct CubinKernel {
  std::string symbol;
  /// `max_threads` is its launch bounds, or 0 for none. What the driver sets is left at its default.
  KernelAttributes attributes;
  /// Built for a target such as sm_100a, which no other architecture runs.
  bool is_architecture_specific = false;
  /// The size of each of its parameters.
  std::vector<std::size_t> parameter_bytes = {};
};

bool is_cubin(std::string_view bytes);

/// Every offset is checked, so damage is an error that names the file.
std::vector<CubinKernel> read_cubin(std::string_view bytes, const std::string &file_name);

} // namespace gridfold::codegen
