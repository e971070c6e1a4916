// The default policy. docs/planning.md gives the model in words, and where its constants come from.
#include <gridfold/analysis/policy.h>

#include "analysis/layout.h"
#include "analysis/planner.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>

namespace gridfold {
namespace {

/// Bytes count reads and writes alike.
struct Tuning {
  /// What one thread should move at a time.
  std::size_t thread_bytes;
  /// The most accumulator bytes that one thread's items may add up to.
  std::size_t accumulator_budget;
  /// What must be in flight on each SM to keep memory busy.
  double in_flight_bytes;
  /// The fixed cost of a block, as the bytes that could have moved in that time.
  double block_overhead_bytes;
  /// The loss for each further `in_flight_bytes`: a scan's extra tiles push those it will read again out of
  /// L2.
  double crowding;
};

constexpr double kib = 1024;

Tuning tuning_for(Skeleton skeleton) {
  switch (skeleton) {
  case Skeleton::Map: return {32, 0, 96 * kib, 64, 0};
  case Skeleton::Fold: return {128, 512, 64 * kib, 4 * kib, 0};
  case Skeleton::Scan: return {256, 256, 176 * kib, 8 * kib, 0.1};
  }
  internal_error("unknown skeleton");
}

/// Below this many threads for each SM, spreading the work matters more than items per thread.
constexpr int busy_threads = 128;
/// Up to this block size, one block beats several that must talk to each other.
constexpr int lone_block = 512;
/// Beyond this, too few warps are resident to hide latency, and spills are near.
constexpr int max_registers = 128;
/// A fold's grid stops at this many times the resident blocks, since one block must fold their totals.
constexpr int fold_waves = 8;
/// A scan's lag is this share of the L2 cache in traffic: time enough to total a tile, before it is evicted.
constexpr double lag_share_of_l2 = 0.32;
/// A lag runs the fused producer twice, which a costlier one than this does not repay.
constexpr int max_lagged_cost = 64;

class Chooser {
public:
  Chooser(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
          const LaunchConstraints &constraints)
      : kernel_(kernel), traits_(kernel.traits()), device_(device), n_(n), constraints_(constraints),
        tuning_(tuning_for(traits_.skeleton)),
        // A kernel that only computes is sized as if it read a word.
        element_bytes_(traits_.read_bytes + traits_.written_bytes == 0
                           ? 4
                           : traits_.read_bytes + traits_.written_bytes) {}

  Launch choose() {
    choose_items();
    choose_block();
    choose_grid();
    launch_.reason = join(reasons_, std::identity(), "; ");
    return launch_;
  }

private:
  [[noreturn]] void refuse() const {
    fail(ErrorKind::InvalidLaunch, "{}: the kernel fits no block size: {}", traits_.operations,
         analysis::why_nothing_fits(kernel_, device_, constraints_));
  }

  bool fits_lone_block(int items) const {
    return traits_.skeleton != Skeleton::Map &&
           n_ <= kernel_.tile(std::min(lone_block, device_.max_threads_per_block), items);
  }

  void choose_items() {
    // Fewer items save registers and nothing else, so what fails for another reason fails before compiling.
    const analysis::BlockRange range = analysis::allowed_blocks(traits_, device_, constraints_);
    if (range.least > range.most || kernel_.dynamic_smem(range.least, 1) >
                                        std::min(constraints_.max_dynamic_smem, device_.smem_per_block_optin))
      refuse();
    std::size_t wanted = tuning_.thread_bytes / element_bytes_;
    if (traits_.skeleton != Skeleton::Map)
      wanted = std::min(wanted, tuning_.accumulator_budget / traits_.accumulator_bytes);
    int items = std::clamp(static_cast<int>(std::bit_floor(wanted)), traits_.vector_width, traits_.max_items);
    std::string_view why;
    // Only two sizes of variant, so that a program that meets many sizes compiles little.
    if (const int fewer = std::max(items / 4, traits_.vector_width);
        fewer < items && n_ < std::int64_t{device_.sm_count} * busy_threads * items) {
      items = fewer;
      why = ", fewer because the input is small";
    }
    while (items > 1 &&
           (kernel_.resources(items).registers > max_registers || kernel_.best_block(items).block == 0)) {
      items /= 2;
      why = ", fewer to save registers";
    }
    launch_.items_per_thread = items;
    reasons_.push_back(fmt::format("a thread moves {} B{}", items * element_bytes_, why));
  }

  double tile_bytes(int block) const {
    return static_cast<double>(kernel_.tile(block, launch_.items_per_thread)) *
           static_cast<double>(element_bytes_);
  }
  std::int64_t tiles(int block) const { return kernel_.grid(n_, block, launch_.items_per_thread); }
  double tiles_per_sm(int block) const { return static_cast<double>(tiles(block)) / device_.sm_count; }

  int resident(int block) const {
    const int items = launch_.items_per_thread;
    return kernel_.dynamic_smem(block, items) > constraints_.max_dynamic_smem
               ? 0
               : kernel_.occupancy(block, items).active_blocks;
  }

  double in_flight(int block, int active) const {
    return std::min<double>(active, tiles_per_sm(block)) * tile_bytes(block);
  }

  /// The modelled share of peak speed.
  double score(int block) const {
    const int active = resident(block);
    if (active == 0)
      return 0;
    const double load = in_flight(block, active) / tuning_.in_flight_bytes;
    const double bandwidth = load <= 1 ? load : 1 / (1 + tuning_.crowding * (load - 1));
    const double amortised = tile_bytes(block) / (tile_bytes(block) + tuning_.block_overhead_bytes);
    // While a block starts or drains, only its neighbours on the SM keep memory busy.
    const double overlapped = active / (active + 0.1);
    // The busiest SM decides when the kernel ends, and a last tile may be mostly empty.
    const double even = tiles_per_sm(block) / std::ceil(tiles_per_sm(block));
    const double filled = static_cast<double>(std::max<std::int64_t>(n_, 1)) /
                          static_cast<double>(tiles(block) * kernel_.tile(block, launch_.items_per_thread));
    return bandwidth * amortised * overlapped * even * filled;
  }

  void choose_block() {
    const int items = launch_.items_per_thread;
    const int queried = kernel_.best_block(items).block;
    if (queried == 0)
      refuse();
    const analysis::BlockRange range = analysis::allowed_blocks(traits_, device_, constraints_);
    launch_.block = queried;
    double best = score(queried);
    for (int block = range.least; block <= range.most; block += layout::warp_size) {
      const double candidate = score(block);
      if (candidate > 0 && tiles(block) == 1 && fits_lone_block(items)) {
        launch_.block = block;
        reasons_.push_back(fmt::format("the occupancy query gives block {}, but one block of {} holds it all",
                                       queried, block));
        return;
      }
      if (candidate > best) {
        best = candidate;
        launch_.block = block;
      }
    }
    const int block = launch_.block;
    reasons_.push_back(fmt::format(
        "the occupancy query gives block {}, {} {:.3g} KiB tiles with {:.3g} KiB in flight per SM", queried,
        block == queried ? "which has" : fmt::format("but {} scores higher for its", block),
        tile_bytes(block) / kib, in_flight(block, resident(block)) / kib));
  }

  void choose_grid() {
    const std::int64_t needed = tiles(launch_.block);
    const std::int64_t wave = std::int64_t{resident(launch_.block)} * device_.sm_count;
    launch_.grid = std::min(needed, device_.max_grid);
    if (traits_.skeleton == Skeleton::Fold && launch_.grid > fold_waves * wave) {
      launch_.grid = fold_waves * wave;
      reasons_.push_back(fmt::format("the grid stops at {} waves", fold_waves));
    }
    if (traits_.skeleton != Skeleton::Scan || needed <= wave)
      return;
    if (traits_.element_cost > max_lagged_cost) {
      reasons_.emplace_back("no lag, because the fused producer is too costly to run twice");
      return;
    }
    const auto fitting = static_cast<std::int64_t>(lag_share_of_l2 * static_cast<double>(device_.l2_bytes) /
                                                   tile_bytes(launch_.block));
    const std::int64_t lag = std::min({fitting, needed, device_.max_grid - launch_.grid});
    launch_.grid += lag;
    reasons_.push_back(fmt::format("totals run {} ahead, within L2", count_of(lag, "tile")));
  }

  const KernelModel &kernel_;
  const KernelTraits &traits_;
  const DeviceProfile &device_;
  std::int64_t n_;
  const LaunchConstraints &constraints_;
  Tuning tuning_;
  std::size_t element_bytes_;
  Launch launch_;
  std::vector<std::string> reasons_;
};

} // namespace

Launch throughput_policy(const KernelModel &kernel, const DeviceProfile &device, std::int64_t n,
                         const LaunchConstraints &constraints) {
  return Chooser(kernel, device, n, constraints).choose();
}

} // namespace gridfold
