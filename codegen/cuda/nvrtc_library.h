// NVRTC, behind one table of functions. Nothing links to it, so a process whose kernels are all in the disk
// cache runs on a machine that has none.
#pragma once

#include <nvrtc.h>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

// clang-format off
#define GRIDFOLD_NVRTC_FUNCTIONS(X) \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcGetNumSupportedArchs) X(nvrtcGetSupportedArchs) \
  X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) \
  X(nvrtcAddNameExpression) X(nvrtcGetLoweredName) X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) \
  X(nvrtcGetPTXSize) X(nvrtcGetPTX) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on

namespace gridfold::codegen {

/// The first that takes C++20.
constexpr int oldest_nvrtc_major = 12;

struct Nvrtc {
#define GRIDFOLD_MEMBER(name) decltype(&::name) name = nullptr; // NOLINT(bugprone-macro-parentheses)
  GRIDFOLD_NVRTC_FUNCTIONS(GRIDFOLD_MEMBER)
#undef GRIDFOLD_MEMBER

  std::pair<int, int> version;
  /// Those that it can target and gridfold can use, in ascending order.
  std::vector<int> architectures;
  std::filesystem::path folder;
};

/// Null if the machine has none that can be loaded. The first call looks for it.
const Nvrtc *find_nvrtc();

/// The same, but throws an error that says why there is none, or that the process's exit has shut it down.
const Nvrtc &nvrtc();

/// With what to do about it. Only for when `find_nvrtc` gives null.
std::string why_no_nvrtc();

/// The major version of the toolkit that gridfold was built with.
int toolkit_major();

} // namespace gridfold::codegen
