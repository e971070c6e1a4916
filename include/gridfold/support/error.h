#pragma once

#include <gridfold/support/export.h>

#include <stdexcept>
#include <string>

namespace gridfold {

/// What went wrong. Later releases may add kinds.
enum class ErrorKind {
  InvalidProgram,  ///< The program is ill-typed or malformed.
  InvalidArgument, ///< An input, size or option is not what the call expects.
  InvalidShape,    ///< Extents disagree, are negative or too large, or `fold1` got nothing.
  Fault,           ///< A run met bad data, such as a divisor of zero or an index out of range.
  InvalidLaunch,   ///< A kernel fits no launch, or a policy chose an invalid one.
  Unsupported,     ///< The program is valid, but this back end cannot run it.
  Compile,         ///< NVRTC refused a kernel or an architecture.
  OutOfMemory,     ///< The device or the host has too little free memory.
  Driver,          ///< The CUDA driver is missing or broken, or a call to it failed.
  Internal,        ///< A bug in gridfold.
};

/// Every failure in gridfold. The message starts with the operation that failed, or the place in a file.
class GRIDFOLD_API Error : public std::runtime_error {
public:
  Error(ErrorKind kind, const std::string &message);
  ErrorKind kind() const noexcept { return kind_; }

private:
  ErrorKind kind_;
};

} // namespace gridfold
