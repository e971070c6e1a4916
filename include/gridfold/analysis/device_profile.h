#pragma once

#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold {

/// What the planner knows about a GPU. Planning for a profile needs no GPU.
struct GRIDFOLD_API DeviceProfile {
  /// A built-in profile, such as "h100". docs/profiles.md lists them. Case, spaces and hyphens are ignored.
  static DeviceProfile named(std::string_view name);
  static std::vector<std::string> names();
  /// Reads a file that holds what `to_json` writes.
  static DeviceProfile load(const std::string &path);
  /// As the command line has it: a path if there is a dot or a slash, and otherwise a name.
  static DeviceProfile find(const std::string &name_or_path);

  std::string name;
  /// Whether the figures were read from a device, and not from a datasheet.
  bool measured = false;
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
  /// The memory's peak, in bytes a second. It is 0 if the driver does not say.
  std::int64_t bandwidth = 0;
  /// Whether the driver is in TCC mode.
  bool tcc = false;
  /// By what the default policy's constants are to be multiplied on this GPU, by name. Any other has 1.
  std::map<std::string, double> calibration = {};

  bool operator==(const DeviceProfile &) const = default;
};

/// Whether two profiles describe one model of GPU, whatever they call it: the same architecture and SMs, and
/// much the same L2 cache and bandwidth.
GRIDFOLD_API bool is_same_model(const DeviceProfile &a, const DeviceProfile &b);

GRIDFOLD_API std::string to_json(const DeviceProfile &device);

} // namespace gridfold
