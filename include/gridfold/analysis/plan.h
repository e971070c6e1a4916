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
  /// As in its traits.
  std::string layout;
  /// Empty for a kernel that runs once at a known size. Otherwise, as in "in each round of a while".
  std::string when;
  std::int64_t elements = 0;
  /// The size of the arrays that it reads and writes. An array whose length is counted later gives its
  /// capacity.
  std::size_t bytes_moved = 0;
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
  /// The sum over the kernels.
  std::size_t bytes_moved = 0;
  /// The room for intermediate arrays, which is reused as they die.
  std::size_t temporary_bytes = 0;
  /// All the device memory that a run takes beside its inputs: temporaries, scratch and outputs.
  std::size_t peak_bytes = 0;
};

GRIDFOLD_API std::ostream &operator<<(std::ostream &stream, const Plan &plan);

/// As `gridfold plan --json` prints it. docs/commands.md lists the keys.
GRIDFOLD_API std::string to_json(const Plan &plan);

} // namespace gridfold
