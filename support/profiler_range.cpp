#include "support/log.h"

#include <nvtx3/nvToolsExt.h>

#include <mutex>

namespace gridfold {

ProfilerRange::ProfilerRange(const char *name) {
  // NVTX's first call rewrites a table that every call reads with no lock.
  static std::once_flag started;
  std::call_once(started, nvtxInitialize, nullptr);
  nvtxRangePushA(name);
}

ProfilerRange::~ProfilerRange() { nvtxRangePop(); }

} // namespace gridfold
