#include "runtime/cache/winner_cache.h"

#include "analysis/tuning/winners.h"
#include "runtime/cache/disk_cache.h"
#include "support/digest.h"

#include <fmt/format.h>

namespace gridfold::runtime {

std::string winner_key(const codegen::CompileRequest &code, const analysis::Workload &work,
                       const LaunchConstraints &constraints) {
  // It names no compiler, so that a machine with none finds it too.
  std::string facts = fmt::format("{} {} {} {} {} {}", analysis::size_class(work.n), work.device.sm_count,
                                  work.device.bandwidth / 100'000'000'000, constraints.min_block,
                                  constraints.max_block, constraints.max_dynamic_smem);
  // A row's length, say, counts by its class too.
  for (const auto &[name, value] : work.kernel.settings)
    facts += fmt::format(" {}={}", name, analysis::size_class(value));
  return digest({DiskCache::key_of(code, "autotune"), facts});
}

std::optional<Tuning::Winner> recall_winner(const std::string &key, const DeviceProfile &device) {
  const std::optional<codegen::Binary> entry = DiskCache::from_environment().load(key);
  if (!entry)
    return std::nullopt;
  for (Tuning::Winner &winner : analysis::parse_tuning(entry->image, "the kernel cache").winners)
    if (is_same_model(winner.device, device))
      return std::move(winner);
  return std::nullopt;
}

void keep_winner(const std::string &key, const Tuning::Winner &winner) {
  DiskCache::from_environment().store(key, {to_json(Tuning{{winner}}), false, {}});
}

} // namespace gridfold::runtime
