// Folds and scans of many rows, or of short ones. A team of up to a warp takes each row from end to end.
#include "analysis/skeletons/box_layout.h"
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/parts.h"
#include "support/text.h"

#include <bit>
#include <cmath>

namespace gridfold::analysis {

class RowsSkeleton final : public Description {
public:
  std::string_view name() const override { return "rows"; }
  Skeleton family() const override { return Skeleton::Rows; }
  std::vector<Setting> settings() const override { return {row_length, team, member_packs, ragged}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    if (!runs_of<Rows>(problem.kernel))
      return {};
    KernelTraits &traits = instance.traits;
    if (problem.kernel.as<ScanBody>())
      limit_items(traits, problem.kernel, problem.streams, {.held_bytes = traits.accumulator_bytes});
    const Shape shape = problem.shape();
    const std::int64_t rows = row_count(shape);
    const std::int64_t packs = (shape.back() + traits.vector_width - 1) / traits.vector_width;
    const std::int64_t sms = problem.device.sm_count;
    const bool is_long = rows > 0 && packs > few_steps * warp_size;
    if (is_long && (shape.back() > layout::max_chunks || (rows < sms && packs > many_steps * warp_size)))
      return {};
    // A warp should be done in a few steps, unless there are rows enough to keep the device busy anyway.
    if (is_long && rows < busy_warps * sms)
      instance.rival = Instance::Rival::Leads;
    else if (rows > 0 && 2 * packs >= few_steps * warp_size && (rows < (is_long ? 8 : 1) * busy_warps * sms))
      instance.rival = Instance::Rival::Follows;
    count_rows(instance, shape);

    Layouts layouts;
    for (const std::int64_t each : {2, 1, 4}) {
      const std::uint64_t threads =
          std::bit_ceil<std::uint64_t>(std::min<std::int64_t>((packs + each - 1) / each, warp_size));
      if (llvm::any_of(layouts, [&](const Instance &other) {
            return team.of<std::uint64_t>(other.traits) == threads;
          }))
        continue;
      Instance &own = layouts.emplace_back(instance);
      team.set(own.traits, threads);
      member_packs.set(own.traits, std::max<std::int64_t>(each, 2));
      own.traits.layout = count_of(threads, "thread") + " for each row";
      own.variant = std::to_string(threads) + (each > 2 ? " long" : "");
    }
    return layouts;
  }

  std::int64_t tile(const KernelTraits &kernel, int block, int) const override {
    return block / threads_of(kernel, block) * row_length.of(kernel);
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    const KernelTraits &kernel = work.kernel;
    const int items = launch.items_per_thread;
    const int width = std::min(items, kernel.vector_width);
    const auto length = row_length.of<double>(kernel);
    const double threads = std::min(threads_of(kernel, launch.block), warp_size);
    const double steps = std::ceil(length / (threads * items));
    Demand d = streaming_demand(work, launch, tiles(kernel, work.n, launch.block, items));
    d.warps = std::min(d.warps,
                       std::ceil(std::max(static_cast<double>(work.n) / length, 1.0) * threads / warp_size));
    Effort step = step_effort(kernel, items);
    const bool moves_singly = ragged.of<bool>(kernel) && threads < least_shifting_team;
    if (ragged.of<bool>(kernel))
      step.accesses *= moves_singly ? width : 2;
    // Each team's packs lie in lines of their own, unless the rows are short.
    const double bytes = static_cast<double>(layout::copy_bytes) / kernel.vector_width;
    const double teams = warp_size / threads;
    step.lines = step.accesses * std::min(teams * std::ceil(threads * width * bytes / line_bytes),
                                          std::ceil(teams * length * bytes / line_bytes));
    const double across = std::log2(threads);
    if (kernel.written_bytes > 0)
      add_shuffles(step, kernel, packs_in(kernel, items) * across);
    else if (!kernel.commutes)
      add_shuffles(step, kernel, packs_in(kernel, items) + across);
    // A line that is written in several steps, or a sector in several stores, goes to the L2 cache in pieces.
    const double run = threads * items * bytes;
    if (kernel.written_bytes > 0 && steps > 1 && run < line_bytes)
      d.run_bytes = run * run / line_bytes;
    const double together = (moves_singly ? 1 : width) * threads * bytes;
    if (together < sector_bytes && length * bytes > together)
      d.piecemeal = d.written_bytes / together;
    d.each_tile = steps * step;
    // The slots beyond a row's last pack cost little.
    const double filled = (1 + (std::ceil(length / (threads * width)) * width / (steps * items))) / 2;
    d.each_tile.items *= filled;
    d.each_tile.accesses *= filled;
    add_shuffles(d.each_tile, kernel, kernel.commutes ? across : 0);
    return d;
  }

  double held_bytes(const KernelTraits &kernel, int items) const override {
    return loaded_bytes(kernel, items, std::max(kernel.read_bytes, kernel.accumulator_bytes / 2));
  }

  /// No more than a member has of a row.
  int useful_items(const KernelTraits &kernel) const override {
    const auto threads = static_cast<std::uint64_t>(threads_of(kernel, warp_size));
    return static_cast<int>(std::min<std::uint64_t>(
        std::bit_ceil(llvm::divideCeil(row_length.of(kernel), threads)), kernel.max_items));
  }

  std::set<int> weighed_blocks(const Workload &, int) const override { return {32, 64, 128, 256}; }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    const int threads = team.of<int>(traits);
    DeviceCode code = chunk_code("by_rows", kernel, traits, items, threads);
    const auto most_steps =
        static_cast<unsigned>(std::max(member_packs.of<int>(traits) * traits.vector_width / items, 1));
    code.constants.push_back(
        {"step_heights", threads == warp_size ? warp_size : static_cast<int>(std::bit_width(most_steps))});
    return code;
  }

private:
  /// The threads that share a row. In a stored sweep it may be 0, for a whole block.
  static constexpr Setting team{"row_threads", 0, warp_size};
  /// The most that a member has of a row, if the team is less than a warp.
  static constexpr Setting member_packs{"member_packs", 2, 4};

  /// Of a warp, along one row.
  static constexpr std::int64_t few_steps = 8;
  static constexpr std::int64_t many_steps = 64;
  /// On each SM.
  static constexpr std::int64_t busy_warps = 16;

  static int threads_of(const KernelTraits &kernel, int block) {
    return team.of(kernel) == 0 ? block : team.of<int>(kernel);
  }
};

template const Description &description<RowsSkeleton>();

} // namespace gridfold::analysis
