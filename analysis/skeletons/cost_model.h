// A skeleton's part in the default policy's model of time. analysis/launch/speed_model.cpp has the rest.
#pragma once

#include "analysis/skeletons/description.h"

namespace gridfold::analysis {

/// Times are in µs, and work is in instructions. `gridfold-fit` finds the values from sweeps.
struct SpeedConstants {
  /// The time of an empty kernel, which changes no choice.
  double launch;
  /// A tile's wait for memory.
  double latency;
  /// An instruction's time when a warp runs alone, and its share of a busy SM's time.
  double serial;
  double issue;
  /// The work for each item beside the program's own, for each row of accesses, for shuffling a word of the
  /// accumulator, and for starting a warp.
  double item_work;
  double row_work;
  double word_work;
  double warp_work;
  /// The share of the peak bandwidth that can be had, and the most that one SM moves, in bytes per µs.
  double efficiency;
  double sm_bandwidth;
  /// For starting a block, and for each word of the total that it posts.
  double dispatch;
  double dispatch_word;
  /// The power of the norm that blends the bounds: 1 adds them, and a high one takes the greatest.
  double blend;
  /// The loss while an SM's only block starts or drains.
  double drain;
  /// For each row of the last chunk, if that is not full.
  double partial_row;
  /// For blocks to meet at all; for each further step that this takes; and for each word in such a step.
  double meet;
  double step;
  double step_word;
};

class CostModel {
public:
  virtual ~CostModel() = default;

  virtual const SpeedConstants &constants() const = 0;

  // The launches that are weighed.

  /// More only grow the code, which slows both its compiling and its run.
  virtual int useful_items(const KernelTraits &kernel) const { return kernel.max_items; }
  /// The registers that a thread takes for each word that it loads.
  virtual double registers_per_word(const KernelTraits &) const { return 1; }
  /// Of the usual sizes. Smaller blocks gain nothing that can be measured.
  virtual bool weighs_block(int block) const { return block >= 128; }
  /// Whether a block's work is one node of the tree, if the kernel must follow that.
  virtual bool suits_tree(const KernelTraits &, int /*block*/) const { return true; }
  virtual std::vector<std::int64_t> grids(const Workload &work, int block, int items, int resident) const = 0;

  // The terms of their time.

  /// The bytes that move for each element.
  virtual std::size_t traffic(const KernelTraits &kernel) const {
    return traffic_of(kernel.read_bytes, kernel.written_bytes);
  }
  /// By how much so many items slow the memory.
  virtual double crowding(const KernelTraits &, int /*items*/) const { return 1; }
  /// A thread's instructions for one tile.
  virtual double tile_work(const SpeedConstants &c, const KernelTraits &kernel, int items) const {
    return (items * (c.item_work + kernel.element_cost + kernel.combine_cost + kernel.output_cost)) +
           (access_rows(kernel, items) * c.row_work);
  }
  /// Those that do not end at once.
  virtual std::int64_t busy_blocks(const Workload &, const Launch &launch) const { return launch.grid; }
  /// How often a block leaves memory idle, if there are more blocks than tiles.
  virtual int drains_with_lag(const KernelTraits &) const { return 1; }
  /// The steps beyond the first that blocks take to share their totals. Empty if they never meet.
  virtual std::optional<double> further_steps(const Workload &, const Launch &, double /*tiles*/,
                                              int /*resident*/) const {
    return std::nullopt;
  }

  /// What a block does with a tile that is ahead, as in "it prefetches".
  virtual std::string_view lag_words(const KernelTraits &) const { return {}; }

protected:
  /// The shuffles that take a value across a warp.
  static constexpr double warp_steps = 5;

  static double access_rows(const KernelTraits &kernel, int items) {
    return std::max(items / kernel.vector_width, 1);
  }
  /// One shuffle of the accumulator, and one use of the operator.
  static double shuffle_work(const SpeedConstants &c, const KernelTraits &kernel) {
    return kernel.combine_cost + (c.word_work * static_cast<double>(kernel.accumulator_bytes) / 4);
  }
};

} // namespace gridfold::analysis
