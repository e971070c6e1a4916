#pragma once

#include "codegen/cuda/nvrtc.h"

#include <memory>

namespace gridfold::runtime {

/// A kernel's machine code, compiled once for the process however many programs, devices and plans want it.
std::shared_ptr<const codegen::Binary> cached_binary(const codegen::CompileRequest &request);

/// Whether `cached_binary` would answer with no compiling, and with no wait for another thread's.
bool is_cached(const codegen::CompileRequest &request);

} // namespace gridfold::runtime
