#pragma once

#include <gridfold/analysis/device_profile.h>
#include <gridfold/analysis/occupancy.h>
#include <gridfold/support/export.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace gridfold {

/// The family of a kernel's skeleton, which says what its grid means. Later releases may add more.
enum class Skeleton { Map, Fold, Scan, Rows, Permute };

/// As in "map", "fold", "scan", "rows" or "permute".
GRIDFOLD_API std::string_view name_of(Skeleton skeleton);

namespace detail {

/// What only gridfold goes by. It changes with the skeletons.
struct SkeletonTraits {
  /// The skeleton's own name, as in "segmented_scan". If it is empty, it is that of the family.
  std::string algorithm;
  /// The figures that the skeleton has worked out for itself.
  std::map<std::string, std::int64_t, std::less<>> settings;

  bool operator==(const SkeletonTraits &) const = default;
};

} // namespace detail

/// What is known of a kernel before it is compiled. What it inherits is private.
struct KernelTraits : detail::SkeletonTraits {
  /// The kernel's symbol, as profilers show it.
  std::string name;
  /// The operations fused into it, as in "map, fold".
  std::string operations;
  /// A digest of what it computes, whatever the program calls its arrays. Tuning files go by this.
  std::string fingerprint;
  Skeleton skeleton = Skeleton::Map;
  /// How the planner has laid its work out for these sizes, as in "4 threads for each row". It may be empty.
  std::string layout;
  /// A block is a multiple of 32 threads, from this size up.
  int least_block = 32;
  /// Items per thread is a power of two, up to this.
  int max_items = 1;
  /// The items in one access, of up to 16 bytes. With fewer items per thread, accesses are narrower.
  int vector_width = 1;
  /// The bytes that it reads and writes in sequence for each element.
  std::size_t read_bytes = 0;
  std::size_t written_bytes = 0;
  /// The size of a fold's or a scan's running value.
  std::size_t accumulator_bytes = 0;
  /// A rough count of the instructions that produce one element, and of those in the operator.
  int element_cost = 0;
  int combine_cost = 0;
  /// The same for what a fold or a scan writes at each element.
  int output_cost = 0;
  /// Whether a fold or a scan may take its operands in any order, and still give the same bits.
  bool commutes = false;

  bool operator==(const KernelTraits &) const = default;
};

/// Limits that the caller sets on every launch.
struct LaunchConstraints {
  int min_block = 1;
  int max_block = std::numeric_limits<int>::max();
  /// A cap on a block's dynamic shared memory, in bytes.
  std::size_t max_dynamic_smem = std::numeric_limits<std::size_t>::max();
};

/// A kernel on a device, as a policy sees it. Only gridfold implements this.
class GRIDFOLD_API KernelModel {
public:
  virtual const KernelTraits &traits() const = 0;

  /// The ways in which it can be laid out at these sizes, such as other skeletons or other shapes of tile.
  /// All the other members speak of the first.
  virtual int layouts() const = 0;
  /// The kernel as if it had that layout alone. Any policy can be asked about it.
  virtual const KernelModel &layout(int index) const = 0;

  /// The elements that a block takes at a time.
  virtual std::int64_t tile(int block, int items) const = 0;
  /// The tiles in `n` elements, and at least 1. A map or a fold may have fewer blocks than this, and strides
  /// over the rest. A scan may have more: it then starts on each tile that many blocks ahead of scanning it.
  virtual std::int64_t grid(std::int64_t n, int block, int items) const = 0;
  /// The exact bytes of shared memory, from the layout that the kernel itself uses.
  virtual std::size_t dynamic_smem(int block, int items) const = 0;

  // These compile the kernel for `items`, once.
  virtual Resources resources(int items) const = 0;
  virtual Occupancy occupancy(int block, int items) const = 0;
  /// The variable-smem optimal-block-size query, over the block sizes that the constraints allow.
  virtual BestBlock best_block(int items) const = 0;

protected:
  ~KernelModel() = default;
};

struct Launch {
  int block = 0;
  std::int64_t grid = 0;
  int items_per_thread = 0;
  /// Why, for the plan to show.
  std::string reason;
  /// Which of the kernel's layouts it is for.
  int layout = 0;

  bool operator==(const Launch &) const = default;
};

/// Chooses the launch of a kernel over `n` elements. The planner validates each answer, and remembers it for
/// those sizes. A policy may be called from several threads at once.
using Policy = std::function<Launch(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                                    const LaunchConstraints &constraints)>;

// The built-in policies. docs/planning.md describes each.

/// The default: a model of speed.
GRIDFOLD_API Launch throughput_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                                      const LaunchConstraints &constraints);
/// The smallest block of the highest occupancy, one item for each thread, and a grid of the resident blocks.
GRIDFOLD_API Launch accelerate_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                                      const LaunchConstraints &constraints);
/// The variable-smem query's block.
GRIDFOLD_API Launch max_occupancy_policy(const KernelModel &kernel, const DeviceProfile &device,
                                         std::int64_t n, const LaunchConstraints &constraints);
/// A block that divides an SM's threads: the smallest at a ratio of 0, and the largest at 1.
GRIDFOLD_API Policy preferred_policy(double ratio = 0.5);
/// A grid of 0 is a block for each tile.
GRIDFOLD_API Policy fixed_policy(int block, int items_per_thread = 1, std::int64_t grid = 0, int layout = 0);
/// Times a few launches around the default one on the caller's own runs, settles on the fastest, and keeps
/// that in the kernel cache for later processes. Called from a policy of your own, it gives the default
/// launch.
GRIDFOLD_API Policy autotune_policy();

/// A policy as the command line spells it: "throughput", "autotune", "accelerate", "max-occupancy",
/// "preferred:ratio=0.25", "fixed:block=256,items=4,grid=528" or "tuned:FILE".
GRIDFOLD_API Policy parse_policy(std::string_view text);
/// The spellings that need no arguments, and no runs to learn from.
GRIDFOLD_API std::vector<std::string> policy_names();

} // namespace gridfold
