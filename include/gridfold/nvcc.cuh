// Planning for a `__global__` function that was compiled ahead of time. This header is for nvcc alone, with
// -std=c++20, and gridfold.h does not include it.
#pragma once

#include <gridfold/runtime/cuda_kernel.h>
#include <gridfold/support/error.h>

#include <cuda_runtime.h>

namespace gridfold {

/// The kernel on the CUDA runtime's current device, with its settings left as they are.
template <class... Parameters> CudaKernel kernel_of(void (*function)(Parameters...)) {
  int ordinal = 0;
  cudaFunction_t handle = nullptr;
  cudaError_t status = cudaGetDevice(&ordinal);
  if (status == cudaSuccess)
    status = cudaGetFuncBySymbol(&handle, reinterpret_cast<const void *>(function));
  if (status != cudaSuccess) {
    cudaGetLastError(); // Or the caller's next check would report it again.
    throw Error(ErrorKind::Driver, std::string("kernel_of: ") + cudaGetErrorString(status));
  }
  return CudaKernel::from_function(handle, Device::open(ordinal));
}

} // namespace gridfold
