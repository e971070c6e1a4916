#include "analysis/launch/speed_model.h"

#include "analysis/device/occupancy.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/skeletons/irregular.h"

#include <algorithm>
#include <cmath>

namespace gridfold::analysis {
namespace {

/// The least that moves between the L2 cache and memory.
constexpr double burst_bytes = 64;
/// What an SM's L1 cache keeps of an array.
constexpr double near_bytes = 96 << 10;

double instructions_in(const Effort &effort, const SpeedConstants &c) {
  return (effort.own * c.own_work) + (effort.items * c.item_work) + (effort.accesses * c.access_work) +
         (effort.shuffles * c.word_work) + (effort.barriers * c.barrier_work) + (effort.waits * c.wait_work);
}

/// In bytes per µs.
double peak_of(const DeviceProfile &device) {
  // For a profile with no bandwidth: an H100's, for each SM.
  constexpr double assumed_sm_share = 25'000;
  return device.bandwidth > 0 ? static_cast<double>(device.bandwidth) / 1e6
                              : assumed_sm_share * device.sm_count;
}

/// The share of accesses at random to so many bytes that a cache of this size misses.
double misses(double span, double cache) { return span > cache ? 1 - (cache / span) : 0; }

Estimate blended(llvm::ArrayRef<Estimate> bounds, double power) {
  const Estimate greatest = std::ranges::max(bounds, {}, &Estimate::microseconds);
  constexpr double negligible = 0.002;
  double norm = 0;
  for (const Estimate &bound : bounds)
    if (const double share = bound.microseconds / greatest.microseconds; share > negligible)
      norm += share < 1 ? std::pow(share, power) : 1;
  return {greatest.microseconds * std::pow(norm, 1 / power), greatest.bound};
}

} // namespace

int most_weighed_items(const KernelTraits &kernel) {
  return std::min(kernel.max_items, skeleton_of(kernel).useful_items(kernel));
}

SpeedModel::SpeedModel(const Workload &workload, const ConstantTable &table)
    : work(workload), skeleton(skeleton_of(work.kernel)),
      constants(constants_for(table, skeleton.fitted_as(), work.device)),
      loop_cost_(irregular::loop_cost.of<double>(work.kernel)),
      long_calls_(irregular::long_calls.of<double>(work.kernel)),
      diverges_(irregular::diverges.of<bool>(work.kernel)),
      gathers_(irregular::gathers.of<double>(work.kernel)),
      strides_(irregular::strides.of<double>(work.kernel)),
      span_bytes_(irregular::span_bytes.of<double>(work.kernel)),
      spaced_bytes_(irregular::spaced_bytes.of<double>(work.kernel)) {}

SpeedModel::Point SpeedModel::point(const Launch &launch, int resident, std::size_t local_bytes) const {
  return {skeleton.demand(work, launch), launch.block, launch.items_per_thread, resident, local_bytes};
}

double SpeedModel::item_code(const SpeedConstants &c) const {
  const KernelTraits &kernel = work.kernel;
  return kernel.element_cost + kernel.combine_cost + kernel.output_cost + (long_calls_ * c.long_work);
}

double SpeedModel::compiled_work(const Point &point, const SpeedConstants &c) const {
  // The rest of a long function is for rare operands, and so is this much local memory.
  constexpr double usual_path = 0.4;
  constexpr double maths_bytes = 40;
  constexpr double many_bytes = 64;
  constexpr double most_refetching = 4;
  const Effort &each = point.demand.each_tile;
  const double calls = each.items * long_calls_ * c.long_work * usual_path;
  // The code for a thread's items is unrolled, and beyond some length each warp fetches it again.
  const double overflow = std::pow(point.items * item_code(c) / c.cached_code, 3);
  const double local =
      std::clamp((static_cast<double>(point.local_bytes) - maths_bytes) / many_bytes, 0.0, 1.0);
  return calls + (((each.own * c.own_work) + calls) * overflow / (1 + (overflow / most_refetching))) +
         (each.items * c.local_work * local);
}

Estimate SpeedModel::estimate(const Point &point, const SpeedConstants &c) const {
  const Demand &d = point.demand;
  const double sms = work.device.sm_count;
  const auto n = static_cast<double>(work.n);
  const double doublings = std::log2(point.items);
  const double block_warps = static_cast<double>(point.block) / warp_size;
  const double words = static_cast<double>(work.kernel.accumulator_bytes) / 4;
  // Each half of the L2 cache keeps its own copy of what its SMs read.
  const double cache = static_cast<double>(work.device.l2_bytes) / 2;

  // One thread's part in a tile, and in a block.
  const double share = d.tiles / d.blocks;
  const double parting = diverges_ ? (c.divergence * doublings) + (c.unevenness / std::sqrt(share)) : 0;
  const double loops = d.each_tile.items * loop_cost_ * c.loop_work * (1 + parting);
  const double tile_work = c.tile_work + instructions_in(d.each_tile, c) + loops + compiled_work(point, c);
  const double block_work = c.block_work + instructions_in(d.each_block, c);
  const double serial = c.serial * (1 + (c.lone_item / point.items));
  const double meeting = c.meeting + (c.meeting_word * words);
  const auto time_of = [&](const Effort &effort, double instructions) {
    return (instructions * serial) + (effort.waits * c.latency) + (effort.meetings * meeting) +
           (effort.barriers * c.barrier * std::log2(2 * block_warps));
  };
  const double partial = d.partial_rows * c.partial_row;
  const double tile_time = time_of(d.each_tile, tile_work) + (d.partial_share * partial) +
                           (d.each_tile.waits * std::min(gathers_, 32.0) * c.latency);
  const double block_time = c.start + time_of(d.each_block, block_work);

  // The traffic of all of them. The L2 cache keeps some of what is written.
  const double scattered = n * (gathers_ + (strides_ * (1 + (c.striding * doublings))));
  const double spaced = n * spaced_bytes_ * (1 + (c.spacing * std::max(doublings - 1, 0.0)));
  const double bytes = d.read_bytes + spaced + (d.written_bytes * misses(d.written_bytes, cache / 2)) +
                       std::min(scattered * sector_bytes, span_bytes_) +
                       (scattered * burst_bytes * misses(span_bytes_, cache));
  const double crowding = 1 + (c.crowding * std::log2(std::max(d.held_bytes / 16, 1.0))) +
                          (d.run_bytes > 0 ? c.short_runs * 256 / d.run_bytes : 0);
  const double memory = bytes * crowding / (peak_of(work.device) * c.efficiency);
  const double sm_memory = (d.read_bytes + d.written_bytes + d.cached_bytes) / d.tiles / c.sm_bandwidth;
  const double sm_scatter =
      scattered / d.tiles * ((c.line / 8) + (c.scatter * misses(span_bytes_, near_bytes)));

  // Blocks run in waves, and the busiest SM ends each.
  const auto wave_of = [&](double blocks) {
    const double sm_blocks = std::ceil(blocks / sms);
    const double sm_tiles = std::ceil(sm_blocks * share);
    return blended(
        {{std::max(memory * blocks / d.blocks, sm_tiles * sm_memory), "memory"},
         {((sm_tiles * d.warps * tile_work) + (sm_blocks * block_warps * block_work)) * c.issue,
          2 * loops > tile_work ? "loops" : "instructions"},
         {((sm_tiles * d.warps * d.each_tile.lines) + (sm_blocks * block_warps * d.each_block.lines)) *
              c.line,
          "the L1 cache and shared memory"},
         {sm_tiles * sm_scatter, "scattered access"},
         {block_time + (std::ceil(share) * tile_time), "latency"}},
        1 + c.blend);
  };
  const double full = std::min(d.blocks, point.resident * sms);
  Estimate waves = wave_of(full);
  const double straggling = c.imbalance * waves.microseconds;
  if (const double whole = std::floor(d.blocks / full), left = d.blocks - (whole * full); d.blocks > full) {
    const double last = std::lerp(waves.microseconds * left / full, left > 0 ? wave_of(left).microseconds : 0,
                                  c.stepping / (1 + c.stepping));
    waves.microseconds =
        ((whole * waves.microseconds) + last) * (1 + (c.drain / std::pow(point.resident, 1.5)));
  }
  const Estimate steady = blended({waves,
                                   {d.blocks * c.dispatch, "starting blocks"},
                                   {(d.atomics * c.atomic) + (d.queued * c.queue), "contention"},
                                   {d.piecemeal * c.piecemeal, "scattered access"}},
                                  1 + c.blend);
  const double fixed = c.launch + (point.items * item_code(c) * c.fetch) + straggling + (c.ramp * tile_time) +
                       ((1 - d.partial_share) * partial) + (d.last_meetings * meeting);
  return {fixed + steady.microseconds, fixed > steady.microseconds ? "latency" : steady.bound};
}

double SpeedModel::registers(int items, const SpeedConstants &c) const {
  const KernelTraits &kernel = work.kernel;
  const double held = skeleton.held_bytes(kernel, items) / 4;
  const double cost = std::sqrt(item_code(c));
  return std::min<double>(c.registers + (c.held_registers * held) + (c.cost_registers * cost) +
                              (c.accumulator_registers * static_cast<double>(kernel.accumulator_bytes) / 4),
                          max_thread_registers);
}

std::vector<Launch> SpeedModel::candidates(int items, int also,
                                           llvm::function_ref<int(int block)> resident) const {
  std::set<int> blocks = skeleton.weighed_blocks(work, items);
  std::erase_if(blocks, [&](int block) { return resident(block) == 0; });
  if ((blocks.empty() || skeleton.suits_block(work.kernel, also)) && resident(also) > 0)
    blocks.insert(also);
  std::vector<Launch> launches;
  for (const int block : blocks)
    for (const std::int64_t grid : skeleton.weighed_grids(work, block, items, resident(block)))
      launches.push_back({block, std::min(grid, work.device.max_grid), items, ""});
  return launches;
}

} // namespace gridfold::analysis
