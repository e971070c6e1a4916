#pragma once

#include <gridfold/analysis/sweep.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

namespace gridfold {

/// The fastest launch that sweeps found for each kernel, model of device and size class. A size class is the
/// nearest power of two.
struct GRIDFOLD_API Tuning {
  struct Winner {
    DeviceProfile device;
    std::string fingerprint;
    /// These two only tell people what the kernel is.
    std::string program;
    std::string kernel;
    std::int64_t elements = 0;
    int block = 0;
    int items_per_thread = 0;
    std::int64_t grid = 0;
    double microseconds = 0;
    /// The fingerprint of its layout. It is empty for the first.
    std::string layout = {};

    bool operator==(const Winner &) const = default;
  };

  /// Reads a file that holds what `to_json` writes.
  static Tuning load(const std::string &path);

  /// Takes the winner of each of the sweep's complete kernels, in place of any earlier one, and returns how
  /// many those are.
  std::size_t add(const Sweep &sweep);

  std::vector<Winner> winners;

  bool operator==(const Tuning &) const = default;
};

GRIDFOLD_API std::string to_json(const Tuning &tuning);

/// The winner where there is one and it fits, and otherwise the default policy's launch.
GRIDFOLD_API Policy tuned_policy(Tuning tuning);

} // namespace gridfold
