#include "runtime/cuda/memory_source.h"

#include "support/error.h"

namespace gridfold::runtime {

std::pair<std::size_t, std::size_t> device_memory(const Driver &driver) {
  std::pair<std::size_t, std::size_t> bytes;
  driver.check(driver.cuMemGetInfo(&bytes.first, &bytes.second), "read the device's memory");
  return bytes;
}

CUdeviceptr MemorySource::allocate_or_trim(const Driver &driver, std::size_t bytes,
                                           llvm::function_ref<CUresult(CUdeviceptr *)> attempt) {
  CUdeviceptr address = 0;
  for (int tries = 0; tries < 2; ++tries) {
    const CUresult result = attempt(&address);
    if (result != CUDA_ERROR_OUT_OF_MEMORY) {
      driver.check(result, "allocate");
      return address;
    }
    trim();
  }
  const auto [free, total] = device_memory(driver);
  fail(ErrorKind::OutOfMemory, "allocate: asked for {} bytes, and the device has {} free of {}", bytes, free,
       total);
}

} // namespace gridfold::runtime
