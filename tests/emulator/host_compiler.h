#pragma once

#include "codegen/cuda/nvrtc.h"

#include <string>

namespace gridfold::emulator {

/// Replaces the first `from` in one embedded header, to see that the emulator catches the damage.
struct Mutation {
  std::string header;
  std::string from;
  std::string to;

  auto operator<=>(const Mutation &) const = default;
};

/// Builds a kernel and the embedded skeletons into a shared object that exports `gridfold_entry`, and returns
/// its path. Objects are kept in the build folder by content. If `GRIDFOLD_NVRTC_SAMPLE` holds a seed, NVRTC
/// must also accept the kernels that the seed picks.
std::string build_for_host(const codegen::CompileRequest &request, const Mutation &mutation);

} // namespace gridfold::emulator
