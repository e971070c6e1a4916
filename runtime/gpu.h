#pragma once

#include "runtime/loaded_kernel.h"
#include "runtime/memory.h"
#include "support/memo.h"

#include <functional>

namespace gridfold::runtime {

/// Makes an image that a driver can load.
using Compiler = std::function<std::shared_ptr<const codegen::Binary>(const codegen::CompileRequest &)>;

/// What a Device is.
struct Gpu {
  Gpu(std::shared_ptr<const Context> owner, Compiler compile);

  std::shared_ptr<const LoadedKernel> load(const codegen::CompileRequest &request);

  std::shared_ptr<const Context> context;
  std::shared_ptr<const MemoryPool> pool;
  std::shared_ptr<const Queue> default_queue;
  Compiler compiler;
  Memo<codegen::CompileRequest, const LoadedKernel> kernels{1024};
};

/// What a Stream is.
struct GpuStream {
  std::shared_ptr<Gpu> gpu;
  std::shared_ptr<const Queue> queue;
};

} // namespace gridfold::runtime
