// The default policy: the launch that the speed model gives the least time.
#include "analysis/launch/throughput_policy.h"

#include "analysis/launch/planner.h"
#include "analysis/launch/speed_model.h"
#include "support/text.h"

#include <fmt/core.h>
#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <cmath>

namespace gridfold {
namespace analysis {
namespace {

struct Choice {
  Launch launch;
  Estimate time{std::numeric_limits<double>::infinity(), ""};
  /// If not, it rests on a guess at the registers.
  bool is_compiled = false;

  bool exists() const { return launch.block > 0; }
};

/// Weighs the launches of one layout.
class Weigher {
public:
  Weigher(const ConstantTable &table, const KernelModel &whole, int layout, const DeviceProfile &device,
          std::int64_t n, const LaunchConstraints &constraints)
      : kernel(whole.layout(layout)), model({kernel.traits(), device, n}, table), layout_(layout),
        constraints_(constraints) {}

  /// `surprise` is by how much another variant's registers exceeded the guess.
  Choice guess(int items, double surprise) const {
    const DeviceProfile &device = model.work.device;
    const double guessed =
        std::clamp<double>(model.registers(items, model.constants) + surprise, 1, max_thread_registers);
    // A warp takes its registers from a quarter of the SM's, in eights for each thread.
    const auto each = static_cast<int>(llvm::alignTo(std::lround(guessed), 8));
    const int warps =
        std::min(device.registers_per_sm / 4 / (each * warp_size) * 4, device.max_threads_per_sm / warp_size);
    const auto resident = [&](int block) {
      if (!is_allowed(kernel, device, constraints_, block, items))
        return 0;
      const std::size_t smem = kernel.dynamic_smem(block, items) + device.reserved_smem_per_block;
      return std::min({warps * warp_size / block, device.max_blocks_per_sm,
                       static_cast<int>(device.smem_per_sm / std::max<std::size_t>(smem, 1))});
    };
    // The constraints may rule out every usual size.
    const Choice usual = fastest(items, 0, 0, resident);
    return usual.exists()
               ? usual
               : fastest(items, allowed_blocks(kernel.traits(), device, constraints_).least, 0, resident);
  }

  /// It compiles the variant. A block of 0 is any.
  Choice weigh(int items, int block) const {
    Choice best = fastest(items, block == 0 ? kernel.best_block(items).block : block,
                          kernel.resources(items).local_bytes, [&](int each) {
                            return block == 0 || each == block
                                       ? resident_blocks(kernel, model.work.device, constraints_, each, items)
                                       : 0;
                          });
    best.is_compiled = true;
    return best;
  }

  /// A maths function's own table in local memory is no spill.
  bool spills(int items) const {
    const Resources used = kernel.resources(items);
    return used.local_bytes > 0 && used.registers == max_thread_registers;
  }

  const KernelModel &kernel;
  const SpeedModel model;

private:
  Choice fastest(int items, int also, std::size_t local_bytes, llvm::function_ref<int(int)> resident) const {
    Choice best{{.items_per_thread = items, .reason = ""}};
    std::map<int, int> known;
    const auto once = [&](int block) {
      return known.contains(block) ? known[block] : known[block] = resident(block);
    };
    for (const Launch &launch : model.candidates(items, also, once))
      if (const Estimate time = model.estimate(launch, once(launch.block), local_bytes);
          time.microseconds < best.time.microseconds)
        best = {launch, time};
    best.launch.layout = layout_;
    return best;
  }

  int layout_;
  const LaunchConstraints &constraints_;
};

class Chooser {
public:
  Chooser(const ConstantTable &table, const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
          const LaunchConstraints &constraints) {
    weighers_.reserve(kernel.layouts());
    for (int layout = 0; layout < kernel.layouts(); ++layout) {
      const Weigher &weigher = weighers_.emplace_back(table, kernel, layout, device, n, constraints);
      const KernelTraits &traits = weigher.kernel.traits();
      for (int items = 1; items <= most_weighed_items(traits); items *= 2)
        choices_.push_back(weigher.guess(items, 0));
    }
    rank();
  }

  /// From the fastest.
  const std::vector<Choice> &choices() const { return choices_; }

  /// Compiles the variant that looks best, and then any that looks much better than that has turned out. It
  /// is empty if none fits.
  std::optional<Launch> choose() {
    constexpr double worth_compiling = 1.05;
    constexpr int most_compiled = 3;
    for (int compiled = 0; !choices_.empty(); ++compiled) {
      const auto known = llvm::find_if(choices_, std::mem_fn(&Choice::is_compiled));
      if (known != choices_.end() &&
          (compiled >= most_compiled ||
           known->time.microseconds <= worth_compiling * choices_.front().time.microseconds))
        return explained(*known);
      compile_first();
    }
    return std::nullopt;
  }

private:
  void rank() {
    std::erase_if(choices_, std::not_fn(&Choice::exists));
    // Of two that are much alike, the one with fewer items compiles sooner, and its registers are surer.
    constexpr double per_doubling = 0.005;
    std::ranges::sort(choices_, {}, [](const Choice &choice) {
      const int items = choice.launch.items_per_thread;
      return std::tuple(choice.time.microseconds * (1 + (per_doubling * std::log2(items))),
                        choice.launch.layout, items);
    });
  }

  void compile_first() {
    const Launch first = choices_.front().launch;
    const int items = first.items_per_thread;
    const Weigher &weigher = weighers_[first.layout];
    const bool spills = items > 1 && weigher.spills(items);
    const double surprise =
        weigher.kernel.resources(items).registers - weigher.model.registers(items, weigher.model.constants);
    choices_.front() = spills ? Choice() : weigher.weigh(items, 0);
    for (Choice &other : llvm::drop_begin(choices_)) {
      const int count = other.launch.items_per_thread;
      if (other.launch.layout == first.layout && !other.is_compiled)
        other = spills && count > items ? Choice()
                                        : weigher.guess(count, surprise * std::min(1.0 * count / items, 2.0));
    }
    rank();
  }

  Launch explained(const Choice &best) const {
    Launch launch = best.launch;
    const int items = launch.items_per_thread;
    const Weigher &weigher = weighers_[launch.layout];
    const int queried = weigher.kernel.best_block(items).block;
    launch.reason =
        fmt::format("modelled at {:.1f} us, most of it {}; the occupancy query gives block {}{}",
                    best.time.microseconds, best.time.bound, queried,
                    launch.block == queried ? " too"
                                            : fmt::format(", modelled at {:.1f} us",
                                                          weigher.weigh(items, queried).time.microseconds));
    const std::int64_t tiles = weigher.kernel.grid(weigher.model.work.n, launch.block, items);
    if (launch.grid > tiles)
      launch.reason +=
          fmt::format("; {} {} ahead, within L2", weigher.model.skeleton.lag_words(weigher.kernel.traits()),
                      count_of(launch.grid - tiles, "tile"));
    if (launch.grid < tiles)
      launch.reason += fmt::format("; the grid strides over {} tiles", tiles);
    const auto rival =
        llvm::find_if(choices_, [&](const Choice &other) { return other.launch.layout != launch.layout; });
    if (rival != choices_.end())
      launch.reason += fmt::format("; the next best of {} layouts is number {}, at {:.1f} us",
                                   weighers_.size(), rival->launch.layout, rival->time.microseconds);
    return launch;
  }

  std::vector<Weigher> weighers_;
  /// The best launch of each variant that has one.
  std::vector<Choice> choices_;
};

} // namespace

Launch fastest_launch(const ConstantTable &table, const KernelModel &kernel, const DeviceProfile &device,
                      std::int64_t n, const LaunchConstraints &constraints) {
  std::optional<Launch> launch = Chooser(table, kernel, device, n, constraints).choose();
  if (!launch)
    refuse_kernel(kernel, device, constraints);
  return std::move(*launch);
}

std::vector<Variant> ranked_variants(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                                     const LaunchConstraints &constraints) {
  const Chooser chooser(shipped_constants(), kernel, device, n, constraints);
  std::vector<Variant> variants;
  variants.reserve(chooser.choices().size());
  for (const Choice &choice : chooser.choices())
    variants.push_back({choice.launch.layout, choice.launch.items_per_thread});
  return variants;
}

std::optional<Launch> default_launch_with(Variant variant, int block, const KernelModel &kernel,
                                          const DeviceProfile &device, std::int64_t n,
                                          const LaunchConstraints &constraints) {
  const Choice best = Weigher(shipped_constants(), kernel, variant.layout, device, n, constraints)
                          .weigh(variant.items, block);
  return best.exists() ? std::optional(best.launch) : std::nullopt;
}

bool is_default_policy(const Policy &policy) {
  const auto *function = policy.target<decltype(&throughput_policy)>();
  return function && *function == &throughput_policy;
}

} // namespace analysis

Launch throughput_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                         const LaunchConstraints &constraints) {
  return analysis::fastest_launch(analysis::shipped_constants(), kernel, device, n, constraints);
}

} // namespace gridfold
