#pragma once

#include <gridfold/export.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold {

/// What the planner knows about a GPU. Planning for a profile needs no GPU.
struct GRIDFOLD_API DeviceProfile {
  /// A built-in profile: "h100", the SXM part.
  static DeviceProfile named(std::string_view name);
  static std::vector<std::string> names();

  std::string name;
  /// The compute capability, as in 90 for sm_90.
  int architecture = 0;
  int sm_count = 0;
  int max_threads_per_block = 0;
  int max_threads_per_sm = 0;
  int max_blocks_per_sm = 0;
  int registers_per_block = 0;
  int registers_per_sm = 0;
  /// Shared memory in bytes: for a block before and after opting in, for an SM, and what the driver keeps of
  /// that for each block.
  std::size_t smem_per_block = 0;
  std::size_t smem_per_block_optin = 0;
  std::size_t smem_per_sm = 0;
  std::size_t reserved_smem_per_block = 0;
  std::size_t l2_bytes = 0;
  std::int64_t max_grid = 0;

  bool operator==(const DeviceProfile &) const = default;
};

} // namespace gridfold
