// The kernel cache on disk. GRIDFOLD_CACHE_DIR and GRIDFOLD_CACHE_MAX_MB configure it; see docs/embedding.md.
#pragma once

#include <gridfold/support/export.h>

#include <cstdint>
#include <string>

namespace gridfold {

struct CacheInfo {
  /// Empty if the cache is switched off.
  std::string folder;
  std::uint64_t entries = 0;
  std::uint64_t bytes = 0;
  std::uint64_t max_bytes = 0;
  /// The kernels that this process has compiled with NVRTC, and those that it failed to write to the cache.
  std::uint64_t compiled = 0;
  std::uint64_t not_stored = 0;
};

GRIDFOLD_API CacheInfo cache_info();

/// Removes the cache's own files and no others. Other processes may be using it meanwhile.
GRIDFOLD_API void clear_cache();

} // namespace gridfold
