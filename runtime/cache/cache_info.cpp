#include "runtime/cache/cache_info.h"

#include "runtime/cache/disk_cache.h"
#include "support/error.h"

#include <gridfold/runtime/cache.h>

#include <atomic>

namespace gridfold {
namespace {

std::atomic<std::uint64_t> kernels_compiled = 0;
std::atomic<std::uint64_t> kernels_not_stored = 0;

} // namespace

void runtime::count_compilation(bool is_stored) {
  ++kernels_compiled;
  kernels_not_stored += is_stored ? 0 : 1;
}

CacheInfo cache_info() {
  const runtime::DiskCache disk = runtime::DiskCache::from_environment();
  CacheInfo info{.folder = disk.folder(),
                 .max_bytes = disk.max_bytes(),
                 .compiled = kernels_compiled,
                 .not_stored = kernels_not_stored};
  for (const runtime::DiskCache::File &file : disk.files()) {
    info.entries += file.is_entry ? 1 : 0;
    info.bytes += file.is_entry ? file.bytes : 0;
  }
  return info;
}

void clear_cache() {
  for (const runtime::DiskCache::File &file : runtime::DiskCache::from_environment().files())
    if (std::error_code error; !std::filesystem::remove(file.path, error) && error)
      fail(ErrorKind::InvalidArgument, "clear the cache: cannot remove {}: {}", file.path.native(),
           error.message());
}

} // namespace gridfold
