// The default policy: the launch that the speed model gives the least time.
#include <gridfold/analysis/policy.h>

#include "analysis/launch/planner.h"
#include "analysis/launch/speed_model.h"
#include "analysis/skeletons/geometry.h"
#include "analysis/skeletons/layout.h"
#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

namespace gridfold {
namespace analysis {
namespace {

struct Choice {
  Launch launch;
  Estimate time{std::numeric_limits<double>::infinity(), ""};
};

/// More items than this only grow the code of a map or a scan, which slows both its compiling and its run.
int useful_items(const KernelTraits &kernel) {
  if (kernel.skeleton == Skeleton::Map)
    return 4 * kernel.vector_width;
  return kernel.skeleton == Skeleton::Scan ? std::max(8 * kernel.vector_width, 32) : kernel.max_items;
}

/// Roughly what a variant will take, so that only one need be compiled.
int expected_registers(const KernelTraits &kernel, int items) {
  // A scan on the tree works in place, and an exact one keeps a prefix beside each pack.
  const double held = (kernel.skeleton == Skeleton::Scan && !kernel.rounds ? 1.5 : 1) * items *
                      static_cast<double>(kernel.read_bytes) / 4;
  return static_cast<int>(
      std::min<double>(24 + static_cast<double>(kernel.accumulator_bytes) + held, max_thread_registers));
}

class Chooser {
public:
  Chooser(const SpeedConstants &constants, const KernelModel &kernel, const DeviceProfile &device,
          std::int64_t n, const LaunchConstraints &constraints)
      : constants_(constants), kernel_(kernel), constraints_(constraints), work_{kernel.traits(), device, n},
        range_(allowed_blocks(kernel.traits(), device, constraints)) {}

  Launch choose() const {
    // What cannot run even with one item fails before anything is compiled.
    if (!is_allowed(range_.least))
      refuse_kernel(kernel_, work_.device, constraints_);
    const int wanted = choose_items();
    int items = wanted;
    while (items > 1 && (spills(items) || kernel_.best_block(items).block == 0))
      items /= 2;
    const int queried = kernel_.best_block(items).block;
    if (queried == 0)
      refuse_kernel(kernel_, work_.device, constraints_);

    const auto resident = [&](int block) {
      return resident_blocks(kernel_, work_.device, constraints_, block, items);
    };
    Choice best = fastest(items, queried, resident);
    const Choice at_query =
        fastest(items, queried, [&](int block) { return block == queried ? resident(block) : 0; });
    best.launch.reason = fmt::format(
        "modelled at {:.1f} us, most of it {}; the occupancy query gives block {}{}{}{}",
        best.time.microseconds, best.time.bound, queried,
        best.launch.block == queried ? " too"
                                     : fmt::format(", modelled at {:.1f} us", at_query.time.microseconds),
        items < wanted ? fmt::format("; {} items would spill, or fit no block", wanted) : "",
        explain_grid(best.launch));
    return best.launch;
  }

private:
  bool is_allowed(int block) const {
    return analysis::is_allowed(kernel_, work_.device, constraints_, block, 1);
  }

  /// A maths function's own table in local memory is no spill.
  bool spills(int items) const {
    const Resources used = kernel_.resources(items);
    return used.local_bytes > 0 && used.registers == max_thread_registers;
  }

  Choice fastest(int items, int also, const std::function<int(int)> &resident) const {
    Choice best;
    for (const Launch &launch : candidate_launches(work_, items, also, resident))
      if (const Estimate time = estimate(constants_, work_, launch, resident(launch.block));
          time.microseconds < best.time.microseconds)
        best = {launch, time};
    return best;
  }

  int choose_items() const {
    const KernelTraits &traits = work_.kernel;
    const DeviceProfile &device = work_.device;
    const int most = std::min(traits.max_items, useful_items(traits));
    Choice best{{.items_per_thread = 1, .reason = ""}};
    for (int items = 1; items <= most; items *= 2) {
      const int registers = expected_registers(traits, items);
      const auto resident = [&](int block) {
        return is_allowed(block) ? std::min({device.max_threads_per_sm / block, device.max_blocks_per_sm,
                                             device.registers_per_sm / (registers * block)})
                                 : 0;
      };
      // The constraints may rule out every usual size.
      Choice choice = fastest(items, 0, resident);
      if (choice.launch.block == 0)
        choice = fastest(items, range_.least, resident);
      if (choice.time.microseconds < best.time.microseconds)
        best = choice;
    }
    return best.launch.items_per_thread;
  }

  std::string explain_grid(const Launch &launch) const {
    const std::int64_t tiles = kernel_.grid(work_.n, launch.block, launch.items_per_thread);
    if (launch.grid > tiles)
      return fmt::format("; {} {} ahead, within L2",
                         work_.kernel.totals_ahead ? "totals run" : "it prefetches",
                         count_of(launch.grid - tiles, "tile"));
    return launch.grid < tiles ? fmt::format("; the grid strides over {} tiles", tiles) : "";
  }

  const SpeedConstants &constants_;
  const KernelModel &kernel_;
  const LaunchConstraints &constraints_;
  Workload work_;
  BlockRange range_;
};

/// Rows and permutes have no model, only rules of thumb.
Launch launch_by_rule(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                      const LaunchConstraints &constraints) {
  const KernelTraits &traits = kernel.traits();
  const bool is_table = traits.table_bytes > 0;
  int wanted = is_table ? 512 : 256;
  if (traits.table_bytes > small_table_bytes)
    wanted = 1024;
  std::int64_t most_items = traits.locks ? 1 : 2 * traits.vector_width;
  if (traits.skeleton == Skeleton::Rows) {
    // A stored sweep may have a block for each row. Those must be large if the rows are few.
    if (traits.row_threads == 0 && n / traits.row_length < 4 * device.sm_count)
      wanted = 1024;
    const std::int64_t threads = traits.row_threads == 0 ? wanted : traits.row_threads;
    most_items = std::min<std::int64_t>(
        4 * traits.vector_width,
        static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>((traits.row_length + threads - 1) / threads)));
  }
  const BlockRange range = allowed_blocks(traits, device, constraints);
  for (int items = static_cast<int>(std::min<std::int64_t>(most_items, traits.max_items)); items > 0;
       items /= 2) {
    for (int block = std::max(std::min(wanted, range.most), range.least); block >= range.least;
         block -= layout::warp_size) {
      const int resident = resident_blocks(kernel, device, constraints, block, items);
      if (resident == 0)
        continue;
      const std::int64_t grid =
          std::min(kernel.grid(n, block, items),
                   is_table ? std::int64_t{resident} * device.sm_count : device.max_grid);
      return {
          block, grid, items,
          fmt::format("by rule: blocks of {}, as near as fits, and {}", wanted,
                      is_table ? "one wave of them, since each must merge its table" : "one for each tile")};
    }
  }
  refuse_kernel(kernel, device, constraints);
}

} // namespace

Launch fastest_launch(const SpeedConstants &constants, const KernelModel &kernel, const DeviceProfile &device,
                      std::int64_t n, const LaunchConstraints &constraints) {
  return Chooser(constants, kernel, device, n, constraints).choose();
}

} // namespace analysis

Launch throughput_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                         const LaunchConstraints &constraints) {
  if (const Skeleton skeleton = kernel.traits().skeleton;
      skeleton == Skeleton::Rows || skeleton == Skeleton::Permute)
    return analysis::launch_by_rule(kernel, device, n, constraints);
  return analysis::fastest_launch(analysis::fitted_constants(kernel.traits().skeleton), kernel, device, n,
                                  constraints);
}

} // namespace gridfold
