#pragma once

#include "analysis/device/occupancy.h"

#include <gridfold/analysis/plan.h>
#include <gridfold/analysis/policy.h>

#include <map>
#include <memory>

namespace gridfold::analysis {

class Description;

/// Compiles one layout of a kernel for a number of items per thread.
using CompileVariant = std::function<std::shared_ptr<const OccupancySource>(int layout, int items)>;

/// One layout of one kernel on one device. It refers to its arguments, which must outlive it.
class LayoutPlanner final : public KernelModel {
public:
  LayoutPlanner(const KernelTraits &traits, int index, const CompileVariant &compile,
                const DeviceProfile &device, const LaunchConstraints &constraints);

  /// Checks that a launch over `n` elements is right for the skeleton and fits the device.
  KernelPlan check(std::int64_t n, Launch launch) const;

  /// Compiles it the first time.
  const std::shared_ptr<const OccupancySource> &variant(int items) const;

  const KernelTraits &traits() const override { return traits_; }
  int layouts() const override { return 1; }
  const KernelModel &layout(int index) const override;
  std::int64_t tile(int block, int items) const override;
  std::int64_t grid(std::int64_t n, int block, int items) const override;
  std::size_t dynamic_smem(int block, int items) const override;
  Resources resources(int items) const override;
  Occupancy occupancy(int block, int items) const override;
  BestBlock best_block(int items) const override;

private:
  void check_items(int items) const;
  void check_shape(int block, int items) const;

  const KernelTraits &traits_;
  const Description &skeleton_;
  int index_;
  const CompileVariant &compile_;
  const DeviceProfile &device_;
  const LaunchConstraints &constraints_;
  mutable std::map<int, std::shared_ptr<const OccupancySource>> variants_;
};

/// A kernel with all its layouts. Those, the device and the constraints must outlive it.
class KernelPlanner final : public KernelModel {
public:
  /// Each of `layouts` has `traits`.
  template <class Range>
  KernelPlanner(const Range &layouts, CompileVariant compile, const DeviceProfile &device,
                const LaunchConstraints &constraints)
      : compile_(std::move(compile)), device_(device), constraints_(constraints) {
    for (const auto &each : layouts)
      layouts_.emplace_back(each.traits, static_cast<int>(layouts_.size()), compile_, device, constraints);
  }
  KernelPlanner(const KernelPlanner &) = delete;
  KernelPlanner &operator=(const KernelPlanner &) = delete;

  /// Asks the policy for a launch over `n` elements, and checks it.
  KernelPlan plan(std::int64_t n, const Policy &policy) const;

  int layouts() const override { return static_cast<int>(layouts_.size()); }
  const LayoutPlanner &layout(int index) const override;

  const KernelTraits &traits() const override { return first().traits(); }
  std::int64_t tile(int block, int items) const override { return first().tile(block, items); }
  std::int64_t grid(std::int64_t n, int block, int items) const override {
    return first().grid(n, block, items);
  }
  std::size_t dynamic_smem(int block, int items) const override { return first().dynamic_smem(block, items); }
  Resources resources(int items) const override { return first().resources(items); }
  Occupancy occupancy(int block, int items) const override { return first().occupancy(block, items); }
  BestBlock best_block(int items) const override { return first().best_block(items); }

private:
  const LayoutPlanner &first() const { return layouts_.front(); }

  CompileVariant compile_;
  const DeviceProfile &device_;
  const LaunchConstraints &constraints_;
  std::vector<LayoutPlanner> layouts_;
};

// What the built-in policies share.

struct BlockRange {
  int least;
  int most;
};

/// The multiples of 32 that the skeleton, the device and the constraints allow. It may be empty.
BlockRange allowed_blocks(const KernelTraits &kernel, const DeviceProfile &device,
                          const LaunchConstraints &constraints);

/// Whether a block is in that range, and within the caps on shared memory. It compiles nothing.
bool is_allowed(const KernelModel &kernel, const DeviceProfile &device, const LaunchConstraints &constraints,
                int block, int items);

bool has_variant(const KernelTraits &kernel, int items);

/// The blocks on each SM, or 0 if the block is not allowed or does not fit.
int resident_blocks(const KernelModel &kernel, const DeviceProfile &device,
                    const LaunchConstraints &constraints, int block, int items);

/// Throws, saying why no block size fits.
[[noreturn]] void refuse_kernel(const KernelModel &kernel, const DeviceProfile &device,
                                const LaunchConstraints &constraints);

inline Launch launch_of(const KernelPlan &plan) {
  return {plan.block, plan.grid, plan.items_per_thread, plan.reason, plan.layout_index};
}

} // namespace gridfold::analysis
