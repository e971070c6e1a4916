#include <gridfold/analysis/device_profile.h>

#include "support/error.h"

namespace gridfold {

std::vector<std::string> DeviceProfile::names() { return {"h100"}; }

DeviceProfile DeviceProfile::named(std::string_view name) {
  if (name != "h100")
    fail(ErrorKind::InvalidArgument, "device profile: there is none named '{}'; the built-in one is h100",
         name);
  // As read from an H100 SXM with 80 GB.
  return {.name = "h100",
          .architecture = 90,
          .sm_count = 132,
          .max_threads_per_block = 1024,
          .max_threads_per_sm = 2048,
          .max_blocks_per_sm = 32,
          .registers_per_block = 65536,
          .registers_per_sm = 65536,
          .smem_per_block = 49152,
          .smem_per_block_optin = 232448,
          .smem_per_sm = 233472,
          .reserved_smem_per_block = 1024,
          .l2_bytes = 52428800,
          .max_grid = 2147483647};
}

} // namespace gridfold
