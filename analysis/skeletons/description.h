// All that the planner, the sweeps and the emitter know of a skeleton. Each skeleton is one file that derives
// from Description, and one line in catalogue.cpp.
#pragma once

#include "analysis/fusion/shape_of.h"
#include "analysis/skeletons/demand.h"

#include <gridfold/analysis/policy.h>

#include <set>

namespace gridfold::analysis {

/// A figure that a skeleton keeps in a kernel's traits. Sweeps store it under its key.
struct Setting {
  const char *key;
  /// The first is also its value in traits that lack it.
  std::int64_t least = 0;
  std::int64_t most = 1 << 24;
  bool is_flag = false;
  /// Not 0 for one of a table, with an entry for each number of items.
  int items = 0;

  static constexpr Setting flag(const char *key) { return {key, 0, 1, true}; }
  constexpr Setting for_items(int count) const { return {key, least, most, is_flag, count}; }

  std::string name() const { return items == 0 ? key : key + ("_" + std::to_string(items)); }

  template <class T = std::int64_t> T of(const KernelTraits &traits) const {
    const auto found = traits.settings.find(name());
    return static_cast<T>(found == traits.settings.end() ? least : found->second);
  }
  template <class T> void set(KernelTraits &traits, T value) const {
    traits.settings[name()] = static_cast<std::int64_t>(value);
  }
};

/// A kernel, with the shapes and the device that it is to run on.
struct Problem {
  const Kernel &kernel;
  const Streams &streams;
  const ShapeOf &shape_of;
  const DeviceProfile &device;

  Shape shape() const { return shape_of(kernel.space.domain); }
};

/// How a skeleton has laid a problem out.
struct Instance {
  KernelTraits traits;
  /// What the launch is planned for: the elements, or the segments if those are more.
  std::int64_t n;
  /// Tells apart the skeleton's layouts that are other code, and so have fastest launches of their own.
  std::string variant = "0";
  /// Whatever else its source depends on, beside the items and whether its rows are ragged.
  std::string code = {};
  /// Whether the next skeleton that applies offers its layouts too, and if so which comes first.
  enum class Rival : std::uint8_t { None, Follows, Leads } rival = Rival::None;
};

/// What a policy chooses from. One that knows nothing of them gets the first.
using Layouts = std::vector<Instance>;

/// What is to be launched.
struct Workload {
  const KernelTraits &kernel;
  const DeviceProfile &device;
  std::int64_t n;
};

struct GridRange {
  std::int64_t least;
  std::int64_t most;
  /// A grid is rounded up to a multiple of this, which is the size of a cluster.
  std::int64_t step = 1;
};

/// What the generated source needs beside the kernel's own functions.
struct DeviceCode {
  struct Constant {
    std::string name;
    /// A string is an expression.
    std::variant<bool, int, std::string> value;
  };

  /// Loads that the skeleton brings into a member of `In`. skeletons/runs.cuh says what it gets for that.
  struct Operand {
    struct Use {
      const ir::Load *load;
      /// What the member's `get` takes after the slot.
      std::string arguments;
    };

    std::string type;
    Leaf leaf;
    Ref offset;
    /// The array's elements. With null, they are as many as the space's.
    Ref count;
    std::vector<Use> reads;
  };

  /// The kernel calls it on `op`. It is in the header that has the skeleton's name.
  std::string function;
  /// Members of `Op`.
  std::vector<Constant> constants;
  /// Declares `op`.
  std::string declaration = "Op op{{args}}";
  /// The most that the assembler may take for each thread.
  std::optional<int> registers = {};
  std::vector<Operand> operands = {};
  /// Whether what is read at the kernel's own position comes in packs, and whether what is written there goes
  /// in packs. All else moves element by element, but for the next two.
  bool reads_streams = true;
  bool writes_streams = true;
  /// Whether `finish` takes an `Out` and a slot, and treats the row's own result as a stream.
  bool packs_totals = false;
  /// What `emit` writes at this offset goes in packs.
  Ref packed_offset = nullptr;
  /// Whether `emit` is a map's interior, and `emit_border` the map itself.
  bool takes_interior = false;
  /// Whether it has `add_element`, which adds the element to a sum, with an `fma` for each product.
  bool contracts = false;
  int cluster = 1;
  /// For each pass of a chain.
  std::vector<DeviceCode> passes = {};
};

class Description {
public:
  virtual ~Description() = default;

  virtual std::string_view name() const = 0;
  virtual Skeleton family() const = 0;
  virtual std::vector<Setting> settings() const { return {}; }

  /// `instance` holds what is true of the kernel under any skeleton. There are none if this does not apply.
  virtual Layouts lay_out(const Problem &problem, Instance instance) const = 0;

  // The launch contract. By default a thread has its items, and a grid strides over the tiles.

  virtual int least_block() const;
  virtual std::int64_t tile(const KernelTraits &kernel, int block, int items) const;
  /// At least 1, because a kernel over nothing may still have a seed to write.
  virtual std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const;
  virtual GridRange valid_grids(const KernelTraits &, std::int64_t tiles) const { return {1, tiles}; }
  virtual std::size_t shared_bytes(const KernelTraits &, int /*block*/, int /*items*/) const { return 0; }
  virtual std::size_t scratch_bytes(const KernelTraits &, std::int64_t /*n*/, const Launch &) const {
    return 0;
  }
  /// The most steps that the kernel numbers in an `int`, which `layout::max_chunks` limits.
  virtual std::int64_t serial_chunks(const KernelTraits &, std::int64_t /*n*/, const Launch &) const {
    return 0;
  }

  /// The blocks that a sweep tries, beside the occupancy query's.
  virtual std::set<int> sweep_blocks(const Workload &work, int items) const;
  /// The grids that it tries, with `resident` blocks on an SM.
  virtual std::set<std::int64_t> sweep_grids(const Workload &work, int block, int items, int resident) const;

  // Its part in the default policy's model of time.

  /// The skeleton whose constants it takes.
  virtual std::string_view fitted_as() const { return name(); }
  /// By default, that of a thread which loads its items, computes them and stores them.
  virtual Demand demand(const Workload &work, const Launch &launch) const;
  /// What a thread keeps of its elements in registers.
  virtual double held_bytes(const KernelTraits &kernel, int items) const;
  /// More only grow the code, which slows both its compiling and its run.
  virtual int useful_items(const KernelTraits &kernel) const { return kernel.max_items; }
  /// Of those that a sweep tries, the ones that are worth weighing.
  virtual std::set<int> weighed_blocks(const Workload &work, int items) const;
  virtual std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items,
                                               int resident) const {
    return sweep_grids(work, block, items, resident);
  }
  /// Whether the occupancy query's block is worth weighing beside those.
  virtual bool suits_block(const KernelTraits &, int /*block*/) const { return true; }
  /// What a block does with a tile that is ahead of its own.
  virtual std::string_view lag_words(const KernelTraits &) const { return "it prefetches"; }

  virtual DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const = 0;
};

/// The one object of a description. entry.h defines this.
template <class Derived> const Description &description();

/// Grids of one block for each SM, and of a few waves: few enough for one block to fold their totals quickly.
std::vector<std::int64_t> capped_grids(const DeviceProfile &device, std::int64_t tiles, int resident);

/// The longest lag, in tiles, whose traffic stays within a share of the L2 cache.
std::int64_t lag_within(double share, const Workload &work, std::size_t traffic, std::int64_t tile,
                        std::int64_t tiles);

/// The bytes that move for each element. A kernel that only computes counts as if it read a word.
std::size_t traffic_of(std::size_t read_bytes, std::size_t written_bytes);

} // namespace gridfold::analysis
