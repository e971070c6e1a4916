#pragma once

#include <gridfold/analysis/occupancy.h>
#include <gridfold/export.h>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace gridfold {

/// One kernel's launch, and why.
struct KernelPlan {
  std::string name;
  std::string operations;
  std::int64_t elements = 0;
  int block = 0;
  std::int64_t grid = 0;
  int items_per_thread = 0;
  std::size_t dynamic_smem = 0;
  /// The device memory through which its blocks talk to each other.
  std::size_t scratch_bytes = 0;
  Resources resources;
  Occupancy occupancy;
  std::string reason;

  bool operator==(const KernelPlan &) const = default;
};

/// A program's launches for given sizes, in order. A profile and a live device give the same kernels when
/// the compiler, its options and the carve-out are the same.
struct Plan {
  std::string device;
  std::string compiler;
  std::vector<std::string> compiler_options;
  /// The preferred share of shared memory in the L1 cache, in percent; -1 leaves it to the driver.
  int carve_out = -1;
  std::vector<KernelPlan> kernels;
};

GRIDFOLD_API std::ostream &operator<<(std::ostream &stream, const Plan &plan);

/// As `gridfold plan --json` prints it. docs/commands.md lists the keys.
GRIDFOLD_API std::string to_json(const Plan &plan);

} // namespace gridfold
