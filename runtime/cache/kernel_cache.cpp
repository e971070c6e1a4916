#include "runtime/cache/kernel_cache.h"

#include "codegen/cuda/nvrtc_library.h"
#include "runtime/cache/cache_info.h"
#include "runtime/cache/disk_cache.h"
#include "support/error.h"
#include "support/log.h"
#include "support/memo.h"

#include <chrono>

namespace gridfold {
namespace {

auto &process_binaries() {
  // Never destroyed, so that a static object's destructor may still run a program.
  static auto *const binaries = new Memo<codegen::CompileRequest, const codegen::Binary>(1024);
  return *binaries;
}

std::optional<codegen::Binary> load_any(const runtime::DiskCache &disk,
                                        const codegen::CompileRequest &request) {
  for (const std::string &compiler : codegen::accepted_compilers())
    if (std::optional<codegen::Binary> binary = disk.load(runtime::DiskCache::key_of(request, compiler)))
      return binary;
  return std::nullopt;
}

[[noreturn]] void refuse_miss(const runtime::DiskCache &disk, const codegen::CompileRequest &request) {
  fail(ErrorKind::Compile,
       "compile {} for sm_{}: {}, and {}. Or run `gridfold cache fill` where there is NVRTC, with the same "
       "gridfold, device and policies, and bring that cache here",
       request.name, request.architecture,
       disk.folder().empty() ? "the cache is switched off"
                             : "it is not in the cache in " + disk.folder().native(),
       codegen::why_no_nvrtc());
}

codegen::Binary load_or_compile(const codegen::CompileRequest &request) {
  const auto start = std::chrono::steady_clock::now();
  const runtime::DiskCache disk = runtime::DiskCache::from_environment();
  std::optional<codegen::Binary> binary = load_any(disk, request);
  const bool was_cached = binary.has_value();
  if (!was_cached) {
    if (!codegen::find_nvrtc())
      refuse_miss(disk, request);
    binary = codegen::compile(request);
    runtime::count_compilation(disk.store(runtime::DiskCache::key_of(request), *binary));
  }
  log_line(Topic::Compile, [&] {
    const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
    return fmt::format("{} for sm_{}: {} in {:.1f} ms, {} registers", request.name, request.architecture,
                       was_cached ? "read from the disk cache" : "compiled by NVRTC", time.count(),
                       binary->resources.registers);
  });
  return std::move(*binary);
}

} // namespace

std::shared_ptr<const codegen::Binary> runtime::cached_binary(const codegen::CompileRequest &request) {
  return process_binaries().get(
      request, [&] { return std::make_shared<const codegen::Binary>(load_or_compile(request)); });
}

bool runtime::is_cached(const codegen::CompileRequest &request) {
  // With no NVRTC, its answer to a miss is an error.
  return process_binaries().find(request) || !codegen::find_nvrtc() ||
         DiskCache::from_environment().holds(DiskCache::key_of(request));
}

} // namespace gridfold
