#pragma once

#include <gridfold/analysis/occupancy.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold {

/// How far a figure in a plan can be trusted, from most to least.
enum class Accuracy {
  Exact,
  /// It takes a counted length, such as a filter's, at its capacity. The launch is still the one that runs.
  UpperBound,
  /// It rests on a size that only a run can tell. The run plans again, and may pick another layout and
  /// launch.
  Guess,
};

/// As in "exact", "upper_bound" or "guess".
GRIDFOLD_API std::string_view name_of(Accuracy accuracy);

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
  Accuracy elements_accuracy = Accuracy::Exact;
  Accuracy bytes_accuracy = Accuracy::Exact;
  /// Whether it runs in each round of a while.
  bool per_round = false;
  /// Whether it runs only on one side of a cond, or only before a while that has a round.
  bool conditional = false;
  /// The lines of a text program on which its arrays are first written, from 1 and in order.
  std::vector<int> lines = {};
  /// A rough count of the program's own, over all its elements.
  double instructions = 0;
  /// What the default policy's model gives this launch. It is empty on the CPU.
  std::optional<double> modelled_microseconds = std::nullopt;
  /// On the CPU, in place of a launch: the most threads that it takes, the elements that each works on at a
  /// time, and those in a vector. All are 0 on a GPU.
  int threads = 0;
  std::int64_t chunk = 0;
  int lanes = 0;
  /// The number of its layout among those that the policy could choose from.
  int layout_index = 0;

  bool operator==(const KernelPlan &) const = default;
};

/// Every kernel that a program can launch at given sizes, in order. A profile and a live device give the same
/// kernels when the compiler, its options and the carve-out are the same.
struct Plan {
  std::string device;
  std::string compiler;
  std::vector<std::string> compiler_options;
  /// The preferred share of shared memory in the L1 cache, in percent; -1 leaves it to the driver.
  int carve_out = -1;
  std::vector<KernelPlan> kernels;
  /// The sum over the kernels: one round of each while, and both sides of each cond.
  std::size_t bytes_moved = 0;
  /// The room for intermediate arrays, which is reused as they die.
  std::size_t temporary_bytes = 0;
  /// All the device memory that a run takes beside its inputs: temporaries, scratch and outputs.
  std::size_t peak_bytes = 0;
  /// The part of `bytes_moved` that is per round, and the part of the rest that is conditional.
  std::size_t bytes_per_round = 0;
  std::size_t bytes_conditional = 0;
  /// That of the least accurate kernel. If it is a guess, so are the temporaries and the peak.
  Accuracy bytes_accuracy = Accuracy::Exact;
};

/// As in "at most 1000 elements, in each round of a while".
GRIDFOLD_API std::string describe_work(const KernelPlan &kernel);

/// The totals and what they count, in lines of text.
GRIDFOLD_API std::vector<std::string> describe_totals(const Plan &plan);

GRIDFOLD_API std::ostream &operator<<(std::ostream &stream, const Plan &plan);

/// As `gridfold plan --json` prints it. docs/commands.md lists the keys.
GRIDFOLD_API std::string to_json(const Plan &plan);

} // namespace gridfold
