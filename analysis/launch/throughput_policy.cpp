// The default policy: the launch that the speed model gives the least time.
#include "analysis/launch/throughput_policy.h"

#include "analysis/launch/planner.h"
#include "analysis/launch/speed_model.h"
#include "analysis/skeletons/catalogue.h"
#include "support/text.h"

#include <fmt/core.h>

#include <algorithm>

namespace gridfold {
namespace analysis {
namespace {

struct Choice {
  Launch launch;
  Estimate time{std::numeric_limits<double>::infinity(), ""};
};

/// Roughly what a variant will take, so that only one need be compiled.
int expected_registers(const CostModel &cost, const KernelTraits &kernel, int items) {
  constexpr double own_registers = 24;
  const double held = cost.registers_per_word(kernel) * items * static_cast<double>(kernel.read_bytes) / 4;
  return static_cast<int>(std::min<double>(
      own_registers + static_cast<double>(kernel.accumulator_bytes) + held, max_thread_registers));
}

class Chooser {
public:
  Chooser(const SpeedConstants &constants, const KernelModel &kernel, const DeviceProfile &device,
          std::int64_t n, const LaunchConstraints &constraints)
      : constants_(constants), kernel_(kernel), constraints_(constraints), work_{kernel.traits(), device, n},
        model_(work_), range_(allowed_blocks(kernel.traits(), device, constraints)) {}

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

  std::optional<Launch> choose_with(int items, int block) const {
    const auto resident = [&](int each) {
      return block == 0 || each == block ? resident_blocks(kernel_, work_.device, constraints_, each, items)
                                         : 0;
    };
    const Launch best = fastest(items, block == 0 ? kernel_.best_block(items).block : block, resident).launch;
    return best.block == 0 ? std::nullopt : std::optional(best);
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
    for (const Launch &launch : model_.candidates(items, also, resident))
      if (const Estimate time = model_.estimate(constants_, launch, resident(launch.block));
          time.microseconds < best.time.microseconds)
        best = {launch, time};
    return best;
  }

  int choose_items() const {
    const KernelTraits &traits = work_.kernel;
    const DeviceProfile &device = work_.device;
    const int most = std::min(traits.max_items, model_.cost.useful_items(traits));
    Choice best{{.items_per_thread = 1, .reason = ""}};
    for (int items = 1; items <= most; items *= 2) {
      const int registers = expected_registers(model_.cost, traits, items);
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
      return fmt::format("; {} {} ahead, within L2", model_.cost.lag_words(work_.kernel),
                         count_of(launch.grid - tiles, "tile"));
    return launch.grid < tiles ? fmt::format("; the grid strides over {} tiles", tiles) : "";
  }

  const SpeedConstants &constants_;
  const KernelModel &kernel_;
  const LaunchConstraints &constraints_;
  Workload work_;
  SpeedModel model_;
  BlockRange range_;
};

/// With the first block from `blocks.most` down that fits.
std::optional<Launch> fit_rule(const Rule &rule, int items, BlockRange blocks, const KernelModel &kernel,
                               const DeviceProfile &device, std::int64_t n,
                               const LaunchConstraints &constraints) {
  for (int block = blocks.most; block >= blocks.least; block -= warp_size) {
    const int resident = resident_blocks(kernel, device, constraints, block, items);
    if (resident == 0)
      continue;
    const Rule::Fit fit{kernel.tile(block, items), kernel.grid(n, block, items),
                        std::int64_t{resident} * device.sm_count};
    return Launch{
        block, std::min(rule.grid(fit), device.max_grid), items,
        fmt::format("by rule: blocks of {}, as near as fits, and {}", rule.block, rule.grid_reason)};
  }
  return std::nullopt;
}

BlockRange blocks_of(const Rule &rule, const KernelTraits &kernel, const DeviceProfile &device,
                     const LaunchConstraints &constraints) {
  const BlockRange range = allowed_blocks(kernel, device, constraints);
  return {range.least, std::max(std::min(rule.block, range.most), range.least)};
}

Launch launch_by_rule(const Rule &rule, const KernelModel &kernel, const DeviceProfile &device,
                      std::int64_t n, const LaunchConstraints &constraints) {
  const BlockRange blocks = blocks_of(rule, kernel.traits(), device, constraints);
  for (int items = std::min(rule.items, kernel.traits().max_items); items > 0; items /= 2)
    if (std::optional<Launch> launch = fit_rule(rule, items, blocks, kernel, device, n, constraints))
      return std::move(*launch);
  refuse_kernel(kernel, device, constraints);
}

} // namespace

Launch fastest_launch(const SpeedConstants &constants, const KernelModel &kernel, const DeviceProfile &device,
                      std::int64_t n, const LaunchConstraints &constraints) {
  return Chooser(constants, kernel, device, n, constraints).choose();
}

std::optional<Launch> default_launch_with(int items, int block, const KernelModel &kernel,
                                          const DeviceProfile &device, std::int64_t n,
                                          const LaunchConstraints &constraints) {
  const auto cost = skeleton_of(kernel.traits()).cost({kernel.traits(), device, n});
  if (const auto *rule = std::get_if<Rule>(&cost))
    return fit_rule(*rule, items,
                    block == 0 ? blocks_of(*rule, kernel.traits(), device, constraints)
                               : BlockRange{block, block},
                    kernel, device, n, constraints);
  return Chooser(std::get<const CostModel *>(cost)->constants(), kernel, device, n, constraints)
      .choose_with(items, block);
}

bool is_default_policy(const Policy &policy) {
  const auto *function = policy.target<decltype(&throughput_policy)>();
  return function && *function == &throughput_policy;
}

} // namespace analysis

Launch throughput_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                         const LaunchConstraints &constraints) {
  const auto cost = analysis::skeleton_of(kernel.traits()).cost({kernel.traits(), device, n});
  if (const auto *rule = std::get_if<analysis::Rule>(&cost))
    return analysis::launch_by_rule(*rule, kernel, device, n, constraints);
  return analysis::fastest_launch(std::get<const analysis::CostModel *>(cost)->constants(), kernel, device, n,
                                  constraints);
}

} // namespace gridfold
