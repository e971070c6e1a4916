#include "analysis/launch/speed_model.h"

#include "analysis/skeletons/geometry.h"
#include "analysis/skeletons/layout.h"
#include "support/error.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

namespace gridfold::analysis {
namespace {

using layout::warp_size;

/// The shuffles that take a value across a warp.
constexpr double warp_steps = 5;
/// For a profile with no bandwidth: an H100's, in bytes per µs for each SM.
constexpr double assumed_sm_share = 25'000;

/// A thread's instructions for one tile.
double tile_work(const SpeedConstants &c, const KernelTraits &kernel, int items) {
  const double rows = std::max(items / kernel.vector_width, 1);
  // Counting takes one vote for each item, where any other scan shuffles.
  if (kernel.counts)
    return items * (c.item_work + kernel.element_cost + kernel.output_cost + c.word_work);
  const double step = kernel.combine_cost + (c.word_work * static_cast<double>(kernel.accumulator_bytes) / 4);
  const double own =
      (items * (c.item_work + kernel.element_cost + kernel.combine_cost + kernel.output_cost)) +
      (rows * c.row_work);
  if (kernel.skeleton == Skeleton::Scan)
    return own + (static_cast<double>(items) * kernel.combine_cost) + (rows * warp_steps * step);
  return kernel.skeleton == Skeleton::Fold && !kernel.commutes ? own + ((rows + warp_steps) * step) : own;
}

/// Once memory is busy, a map slows by about 0.7% whenever a thread's bytes double. The charge is higher,
/// since the blend lets the other bounds, which fall with more items, count a little too.
double crowding(const KernelTraits &kernel, int items) {
  constexpr double per_doubling = 0.015;
  const double bytes = items * static_cast<double>(element_traffic(kernel));
  return kernel.skeleton == Skeleton::Map ? 1 + (per_doubling * std::log2(std::max(bytes / 16, 1.0))) : 1;
}

/// The blocks that do not end at once. A fold in order gives each a power of two of chunks.
std::int64_t busy_blocks(const Workload &work, const Launch &launch) {
  const std::int64_t rows = rows_of(work.kernel, work.n);
  if (work.kernel.skeleton != Skeleton::Fold || work.kernel.commutes || launch.grid <= rows)
    return launch.grid;
  const std::int64_t chunk = std::int64_t{warp_size} * launch.items_per_thread;
  return rows *
         layout::fold_shares(((work.n / rows) + chunk - 1) / chunk, launch.grid / rows, launch.block).blocks;
}

/// Whether a block's work is one node of the tree, if the kernel must follow that. Otherwise a fold leaves
/// warps idle, and a scan posts several totals for each tile.
bool suits_tree(const KernelTraits &kernel, int block) {
  if (kernel.skeleton == Skeleton::Scan)
    return !kernel.rounds || layout::tile_units(std::max(layout::scan_workers(block), 1)) == 1;
  return kernel.skeleton != Skeleton::Fold || kernel.commutes ||
         std::has_single_bit(static_cast<unsigned>(block));
}

/// The steps beyond the first that blocks take to share their totals.
double further_steps(const Workload &work, const Launch &launch, double tiles, int resident) {
  if (work.kernel.skeleton == Skeleton::Fold)
    return std::ceil(static_cast<double>(busy_blocks(work, launch)) /
                     static_cast<double>(rows_of(work.kernel, work.n) * launch.block)) -
           1;
  // A second group of tiles must wait for the first one's total, and each group in flight adds a little.
  constexpr double per_group = 0.06;
  const double groups = std::min<double>(tiles, resident * work.device.sm_count) / layout::group_units;
  return tiles > layout::group_units ? 1 + (per_group * groups) : 0;
}

std::int64_t lag_for(const Workload &work, std::int64_t tile, std::int64_t tiles, int resident) {
  const std::int64_t sms = work.device.sm_count;
  const double caches = static_cast<double>(work.n) * static_cast<double>(element_traffic(work.kernel)) /
                        static_cast<double>(work.device.l2_bytes);
  // The blocks that only prefetch take a microsecond to start, which a short kernel does not win back.
  if (!work.kernel.totals_ahead)
    return caches <= 1 || work.kernel.read_bytes == 0
               ? 0
               : lag_within(0.15, work.kernel, work.device, tile, tiles);
  // Within one wave, more blocks help only if they find idle SMs.
  if (tiles == 1 || (2 * tiles > sms && tiles <= resident * sms))
    return 0;
  // A lag must outlast the look-back, but not a tile's stay in L2. That is longer if little else passes
  // through.
  return lag_within(caches <= 1.5 ? 0.4 : 0.3, work.kernel, work.device, tile, tiles);
}

} // namespace

const SpeedConstants &fitted_constants(Skeleton skeleton) {
  // clang-format off
  static constexpr SpeedConstants map{
      3.14, 0.646, 0.00165, 0.000102, 1.72, 8.42, 2, 68.3, 1.04, 1.45e+05, 0.000286, 0.0002, 2.25, 0.0376, 0.145, 0.802, 0.4, 0.0499};
  static constexpr SpeedConstants fold{
      4.04, 0.394, 0.000512, 6.53e-05, 1.89, 43.5, 7.62, 133, 1.1, 2.78e+05, 0.000361, 0.000154, 1.34, 0.00871, 0.068, 0.477, 0.487, 0.0439};
  static constexpr SpeedConstants scan{
      3.55, 1.36, 0.000994, 6.07e-05, 3.21, 5.35, 3.38, 103, 1.09, 9.43e+04, 0.000441, 0.000389, 1.12, 0.0906, 0.557, 0.607, 0.621, 0.0549};
  // clang-format on
  switch (skeleton) {
  case Skeleton::Map: return map;
  case Skeleton::Fold: return fold;
  case Skeleton::Scan: return scan;
  case Skeleton::Rows:
  case Skeleton::Permute: break;
  }
  internal_error("this skeleton has no speed model");
}

Estimate estimate(const SpeedConstants &constants, const Workload &work, const Launch &launch, int resident) {
  const SpeedConstants &c = constants;
  const KernelTraits &kernel = work.kernel;
  const int items = launch.items_per_thread;
  const double sms = work.device.sm_count;
  const auto n = static_cast<double>(work.n);
  const auto grid = static_cast<double>(busy_blocks(work, launch));
  const std::int64_t length = work.n / rows_of(kernel, work.n);
  const auto bytes = static_cast<double>(element_traffic(kernel));
  const double words = static_cast<double>(kernel.accumulator_bytes) / 4;
  const auto tiles = static_cast<double>(tile_count(kernel, work.n, launch.block, items));
  const double tile =
      std::min(static_cast<double>(tile_size(kernel, launch.block, items)), static_cast<double>(length));
  const double instructions = tile_work(c, kernel, items);

  // The busiest SM decides when the kernel ends.
  const double sm_blocks = std::ceil(std::min(grid, tiles) / sms);
  const double sm_tiles = std::ceil(tiles / std::min(grid, sms));
  const double at_once = std::min<double>(resident, sm_blocks);
  const double round = c.latency + (instructions * c.serial);
  const double peak =
      work.device.bandwidth > 0 ? static_cast<double>(work.device.bandwidth) / 1e6 : assumed_sm_share * sms;
  const std::array<Estimate, 4> bounds{
      {{std::max(n * bytes * crowding(kernel, items) / (peak * c.efficiency),
                 sm_tiles * tile * bytes / c.sm_bandwidth),
        "memory"},
       {((sm_tiles * std::ceil(tile / (warp_size * items)) * instructions) +
         (sm_blocks * launch.block / warp_size * c.warp_work)) *
            c.issue,
        "instructions"},
       {((sm_tiles / at_once) - 1) * round, "latency"},
       {grid * (c.dispatch + (c.dispatch_word * words)), "starting blocks"}}};
  double norm = 0;
  for (const Estimate &bound : bounds)
    norm += std::pow(bound.microseconds, c.blend);
  // A block that totals one tile before it scans another loads twice, and meets at barriers after each.
  const double drain = c.drain * (kernel.totals_ahead && grid > tiles ? 3 : 1);
  const double steady = std::pow(norm, 1 / c.blend) * (sm_blocks > resident ? 1 + (drain / resident) : 1);

  // A last chunk that is not full goes row by row.
  const int row = warp_size * std::min(items, kernel.vector_width);
  const double partial_rows = std::ceil(static_cast<double>(length % (warp_size * items)) / row);
  double fixed = c.launch + round +
                 (partial_rows * (c.partial_row + (instructions * row / (warp_size * items) * c.serial)));
  if (kernel.skeleton != Skeleton::Map && std::min(grid, tiles) > 1)
    fixed += c.meet + (further_steps(work, launch, tiles, resident) * (c.step + (c.step_word * words)));
  return {fixed + steady,
          fixed > steady ? "latency" : std::ranges::max(bounds, {}, &Estimate::microseconds).bound};
}

std::vector<std::int64_t> capped_grids(const DeviceProfile &device, std::int64_t tiles, int resident) {
  std::set<std::int64_t> grids{std::min<std::int64_t>(tiles, device.sm_count)};
  for (const std::int64_t waves : {1, 2, 4, 8})
    grids.insert(std::min({tiles, waves * resident * device.sm_count, device.max_grid}));
  // One block meets no other, which can pay for a few rounds.
  if (constexpr int few_rounds = 16; tiles <= few_rounds)
    grids.insert(1);
  return {grids.begin(), grids.end()};
}

std::vector<Launch> candidate_launches(const Workload &work, int items, int also,
                                       const std::function<int(int block)> &resident) {
  const Skeleton skeleton = work.kernel.skeleton;
  // Smaller blocks gain nothing that can be measured, and in a map neither do larger ones or a capped grid.
  std::set<int> blocks{also};
  for (const int block : usual_blocks)
    if (skeleton == Skeleton::Map ? block == 128 || block == 256 : block >= 128)
      blocks.insert(block);
  if (std::ranges::any_of(blocks,
                          [&](int block) { return suits_tree(work.kernel, block) && resident(block) > 0; }))
    std::erase_if(blocks, [&](int block) { return !suits_tree(work.kernel, block); });
  std::vector<Launch> launches;
  for (const int block : blocks) {
    const int active = resident(block);
    if (active == 0)
      continue;
    const std::int64_t tiles = tile_count(work.kernel, work.n, block, items);
    std::vector<std::int64_t> grids{tiles};
    if (skeleton == Skeleton::Fold)
      grids = capped_grids(work.device, tiles, active);
    if (skeleton == Skeleton::Scan)
      grids = {tiles + lag_for(work, tile_size(work.kernel, block, items), tiles, active)};
    for (const std::int64_t grid : grids)
      launches.push_back({block, std::min(grid, work.device.max_grid), items, ""});
  }
  return launches;
}

} // namespace gridfold::analysis
