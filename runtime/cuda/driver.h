// The CUDA driver, behind one table of functions. Nothing links to it, so all but launching works with no
// GPU, and tests can put an emulator in its place.
#pragma once

#include <cuda.h>

#include <string>
#include <string_view>

// cuda.h renames some of these to versioned symbols, and the members and the lookups follow it.
// Nothing that waits for a whole context, or uses the legacy stream unasked, belongs here: it would fail
// the caller's graph captures.
// clang-format off
#define GRIDFOLD_DRIVER_FUNCTIONS(X) \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorName) X(cuGetErrorString) \
  X(cuDeviceGetCount) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute) \
  X(cuDevicePrimaryCtxRetain) X(cuDevicePrimaryCtxRelease) \
  X(cuCtxGetCurrent) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuCtxGetDevice) \
  X(cuThreadExchangeStreamCaptureMode) X(cuStreamIsCapturing) X(cuStreamGetCaptureInfo) X(cuStreamGetCtx) \
  X(cuUserObjectCreate) X(cuUserObjectRelease) X(cuGraphRetainUserObject) \
  X(cuPointerGetAttributes) \
  X(cuStreamCreate) X(cuStreamDestroy) X(cuStreamSynchronize) X(cuStreamWaitEvent) X(cuStreamQuery) \
  X(cuEventCreate) X(cuEventDestroy) X(cuEventRecord) X(cuEventElapsedTime) \
  X(cuEventQuery) X(cuEventSynchronize) X(cuMemAlloc) X(cuMemFree) X(cuMemHostAlloc) X(cuMemFreeHost) \
  X(cuMemGetInfo) X(cuMemPoolCreate) X(cuMemPoolDestroy) X(cuMemPoolTrimTo) \
  X(cuMemPoolSetAttribute) X(cuMemPoolGetAttribute) X(cuMemAllocFromPoolAsync) X(cuMemFreeAsync) \
  X(cuMemcpyHtoDAsync) X(cuMemcpyDtoHAsync) X(cuMemcpyDtoDAsync) X(cuMemsetD8Async) \
  X(cuModuleLoadData) X(cuModuleUnload) X(cuModuleGetFunction) \
  X(cuFuncGetAttribute) X(cuFuncSetAttribute) X(cuFuncSetCacheConfig) \
  X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuOccupancyMaxPotentialBlockSize) X(cuLaunchKernel)

// A driver may lack these, and the host then takes a program through its loops and conditionals.
#define GRIDFOLD_HAS_CONDITIONAL_NODES (CUDA_VERSION >= 12040)
#if GRIDFOLD_HAS_CONDITIONAL_NODES
#define GRIDFOLD_GRAPH_FUNCTIONS(X) \
  X(cuGraphCreate) X(cuGraphDestroy) X(cuGraphAddKernelNode) X(cuGraphAddNode) \
  X(cuGraphConditionalHandleCreate) X(cuGraphInstantiate) X(cuGraphExecDestroy) \
  X(cuGraphExecKernelNodeSetParams) X(cuGraphLaunch) X(cuStreamUpdateCaptureDependencies)
#else
#define GRIDFOLD_GRAPH_FUNCTIONS(X)
#endif
// clang-format on

namespace gridfold::runtime {

struct PointerFacts {
  /// A `CUmemorytype`, or 0 for memory that the driver does not know. The others then mean nothing.
  unsigned type = 0;
  int ordinal = 0;
  unsigned is_managed = 0;
};

struct Driver {
#define GRIDFOLD_MEMBER(name) decltype(&::name) name = nullptr; // NOLINT(bugprone-macro-parentheses)
  GRIDFOLD_DRIVER_FUNCTIONS(GRIDFOLD_MEMBER)
  GRIDFOLD_GRAPH_FUNCTIONS(GRIDFOLD_MEMBER)
#undef GRIDFOLD_MEMBER

  /// Throws unless `result` is success. `doing` names the operation.
  void check(CUresult result, std::string_view doing) const {
    if (result != CUDA_SUCCESS)
      raise(result, doing);
  }

  [[noreturn]] void raise(CUresult result, std::string_view doing) const;

  /// Initialises the driver and counts its GPUs. Having none is no error; any other failure is.
  int count_devices() const;

  /// The call for one attribute fails on unknown memory, which compute-sanitizer would report to the user.
  PointerFacts facts_of(const void *pointer) const;
};

/// The machine's driver, or null if it has none.
const Driver *system_driver();

} // namespace gridfold::runtime
