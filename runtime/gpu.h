#pragma once

#include "runtime/loaded_kernel.h"
#include "runtime/memory.h"
#include "support/memo.h"

#include <functional>

namespace gridfold::runtime {

/// Makes an image that a driver can load.
using Compiler = std::function<std::shared_ptr<const codegen::Binary>(const codegen::CompileRequest &)>;

/// What a Device is. A copy with another heap shares the rest.
struct Gpu {
  Gpu(std::shared_ptr<const Context> owner, Compiler compile);

  std::shared_ptr<const LoadedKernel> load(const codegen::CompileRequest &request) const;
  bool shares_context(const Gpu &other) const { return context->handle() == other.context->handle(); }

  std::shared_ptr<const Context> context;
  std::shared_ptr<Heap> heap;
  QueueRef default_queue;
  Compiler compiler;
  std::shared_ptr<Memo<codegen::CompileRequest, const LoadedKernel>> kernels;
};

/// What a Stream is.
struct GpuStream {
  std::shared_ptr<Gpu> gpu;
  QueueRef queue;
};

} // namespace gridfold::runtime
