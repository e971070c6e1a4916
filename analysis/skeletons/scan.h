// Scan, in one pass over memory: of a vector, or of rows that are too few and long for a warp each. Blocks
// beyond the tiles are its lag. The segmented scan builds on it.
#pragma once

#include "analysis/skeletons/parts.h"

#include <cmath>

namespace gridfold::analysis {

class ScanSkeleton : public Description {
public:
  std::string_view name() const override { return "scan"; }
  Skeleton family() const override { return Skeleton::Scan; }
  std::vector<Setting> settings() const override {
    return {row_length, ragged, side_bytes, counts, totals_ahead, has_sums, follows_tree};
  }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    if (!problem.kernel.as<ScanBody>())
      return {};
    describe_body(problem, instance.traits);
    give_rows_blocks(problem, instance);
    // Prefetching is faster where a scan only reads and writes streams.
    KernelTraits &traits = instance.traits;
    total_ahead_if(counts.of<bool>(traits) || traits.read_bytes == 0 || traits.written_bytes == 0, traits);
    return {std::move(instance)};
  }

  int least_block() const override { return 2 * warp_size; }

  std::int64_t tile(const KernelTraits &, int block, int items) const override {
    return std::int64_t{layout::scan_workers(block)} * warp_size * items;
  }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const override {
    const std::int64_t rows = rows_in(kernel, n);
    return rows * Description::tiles(kernel, n / rows, block, items);
  }

  GridRange valid_grids(const KernelTraits &, std::int64_t tiles) const override {
    return {tiles, std::numeric_limits<std::int64_t>::max()};
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int) const override {
    return layout::scan_shared(block, static_cast<unsigned>(kernel.accumulator_bytes),
                               side_bytes.of<unsigned>(kernel), has_sums.of<bool>(kernel))
        .bytes;
  }

  std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &launch) const override {
    const std::int64_t rows = rows_in(kernel, n);
    const std::int64_t all = tiles(kernel, n, launch.block, launch.items_per_thread);
    const int workers = layout::scan_workers(launch.block);
    // Beyond its own slots, too, each 32 bits take a word.
    return board_bytes(kernel,
                       rows * layout::tree_slots(all / rows, workers, !follows_tree.of<bool>(kernel))) +
           (2 * bytes_beyond_slots(kernel, all, workers));
  }

  /// The chunks of a row.
  std::int64_t serial_chunks(const KernelTraits &kernel, std::int64_t n,
                             const Launch &launch) const override {
    return tiles(kernel, n, launch.block, launch.items_per_thread) / rows_in(kernel, n) *
           layout::scan_workers(launch.block);
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    const KernelTraits &kernel = work.kernel;
    const int items = launch.items_per_thread;
    Demand d = Description::demand(work, launch);
    Effort &each = d.each_tile;
    if (counts.of<bool>(kernel)) {
      // It takes one vote for each item, and counts as if it kept half.
      each.shuffles = items;
      d.written_bytes /= 2;
    } else {
      each.own += items * kernel.combine_cost;
      add_shuffles(each, kernel, packs_in(kernel, items) * warp_steps);
    }
    each.barriers = 2;
    // A tile waits for the totals of its own group, and those of later groups for the first's too.
    const double row_tiles = d.tiles / static_cast<double>(rows_in(kernel, work.n));
    d.last_meetings = std::min(std::ceil(std::log2(row_tiles) / std::log2(layout::group_units)), 2.0);
    d.last_meetings += row_tiles > 1 ? std::min(d.tiles / work.device.sm_count, 4.0) / 2 : 0;
    const int posts =
        follows_tree.of<bool>(kernel) ? layout::tile_units(layout::scan_workers(launch.block)) : 1;
    d.queued = d.tiles * posts * static_cast<double>(kernel.accumulator_bytes) / 8;
    add_shuffles(each, kernel, warp_steps * posts / d.warps);
    if (static_cast<double>(launch.grid) > d.tiles && totals_ahead.of<bool>(kernel)) {
      each.waits += 1;
      each.barriers += 2;
      each.own += items * (kernel.element_cost + kernel.combine_cost);
      d.cached_bytes = d.read_bytes;
    } else if (row_tiles > 1) {
      each.meetings = 1;
    }
    return d;
  }

  /// A scan on the tree works in place, and an exact one keeps a prefix beside each pack.
  double held_bytes(const KernelTraits &kernel, int items) const override {
    return static_cast<double>(
        items * std::max(kernel.read_bytes, counts.of<bool>(kernel) ? 0 : kernel.accumulator_bytes / 2) +
        (follows_tree.of<bool>(kernel) ? 0 : packs_in(kernel, items) * kernel.accumulator_bytes));
  }

  int useful_items(const KernelTraits &kernel) const override {
    return std::max((counts.of<bool>(kernel) ? 16 : 8) * kernel.vector_width, 32);
  }

  std::set<int> weighed_blocks(const Workload &work, int) const override {
    if (follows_tree.of<bool>(work.kernel))
      return {96, 160, 288, 544, 640};
    return {128, 160, 192, 256, 288, 384, 512, 544, 768, 1024};
  }

  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items, int) const override {
    const std::int64_t all = tiles(work.kernel, work.n, block, items);
    const std::int64_t lagging = all + default_lag(work, block, items);
    // Totals that run ahead do the producer's work twice.
    return {totals_ahead.of<bool>(work.kernel) ? all : lagging, lagging};
  }

  /// On the tree, any other posts several totals for each tile.
  bool suits_block(const KernelTraits &kernel, int block) const override {
    return !follows_tree.of<bool>(kernel) ||
           layout::tile_units(std::max(layout::scan_workers(block), 1)) == 1;
  }

  std::string_view lag_words(const KernelTraits &kernel) const override {
    return totals_ahead.of<bool>(kernel) ? "totals run" : "it prefetches";
  }

  std::set<std::int64_t> sweep_grids(const Workload &work, int block, int items, int) const override {
    const std::int64_t all = tiles(work.kernel, work.n, block, items);
    std::set<std::int64_t> found{all};
    for (const double share : {0.1, 0.2, 0.3, 0.4})
      found.insert(all + lag_for(totals_ahead.of<bool>(work.kernel) ? share : share / 2, work, block, items));
    return found;
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    constexpr int least_registers = 56;
    DeviceCode code = chunk_code("scan", kernel, traits, items);
    code.registers = register_budget(kernel, items, least_registers);
    for (const Setting &setting : {counts, totals_ahead})
      if (setting.of<bool>(traits))
        code.constants.push_back({setting.key, true});
    if (const std::optional<SideFolds> &side = kernel.as<ScanBody>()->side)
      code.constants.insert(code.constants.end(),
                            {{"reduces", true}, {"reduction_commutes", side->op.commutes()}});
    return code;
  }

protected:
  /// Whether any of its values round, be they sums or not.
  static constexpr Setting follows_tree = Setting::flag("rounds");

  static void describe_body(const Problem &problem, KernelTraits &traits) {
    const ScanBody &body = *problem.kernel.as<ScanBody>();
    side_bytes.set(traits, body.side ? accumulator_bytes(body.side->op.accumulator) : 0);
    counts.set(traits, body.counts);
    has_sums.set(traits, body.op.nesting.has_sums());
    follows_tree.set(traits, !body.op.nesting.is_exact());
    // With narrow accesses, the elements that a warp's store keeps are neighbours. More rows make up for
    // that.
    constexpr ItemLimits counting{.access_bytes = 4, .most_rows = 32, .most_items = 64};
    limit_items(traits, problem.kernel, problem.streams,
                body.counts ? counting : ItemLimits{.held_bytes = traits.accumulator_bytes});
  }

  static void total_ahead_if(bool would_pay, KernelTraits &traits) {
    // It runs the fused producer twice, which a costlier one than this does not repay. It is an estimate.
    constexpr int max_repeated_cost = 64;
    totals_ahead.set(traits, would_pay && traits.element_cost <= max_repeated_cost);
  }

  /// For the tree of the folds on the side.
  virtual std::size_t bytes_beyond_slots(const KernelTraits &kernel, std::int64_t tiles, int workers) const {
    return static_cast<std::size_t>(side_bytes.of(kernel) * layout::tree_slots(tiles, workers, false));
  }

private:
  /// The size of the folds that it does on the side.
  static constexpr Setting side_bytes{"reduction_bytes"};
  static constexpr Setting counts = Setting::flag("counts");
  /// Whether it totals the tiles that are ahead, rather than prefetch them.
  static constexpr Setting totals_ahead = Setting::flag("totals_ahead");
  /// Running sums of floats take more shared memory.
  static constexpr Setting has_sums = Setting::flag("has_sums");

  std::int64_t lag_for(double share, const Workload &work, int block, int items) const {
    return lag_within(share, work, traffic(work.kernel), tile(work.kernel, block, items),
                      tiles(work.kernel, work.n, block, items));
  }

  std::int64_t default_lag(const Workload &work, int block, int items) const {
    constexpr double prefetched_share = 0.15;
    // A lag must outlast the look-back, but not a tile's stay in L2. That is longer if little else passes
    // through.
    constexpr double totalled_share = 0.3;
    constexpr double quiet_share = 0.4;
    constexpr double quiet_caches = 1.5;
    const double caches = static_cast<double>(work.n) * static_cast<double>(traffic(work.kernel)) /
                          static_cast<double>(work.device.l2_bytes);
    // The blocks that only prefetch take a microsecond to start, which a short kernel does not win back.
    if (!totals_ahead.of<bool>(work.kernel))
      return caches <= 1 || work.kernel.read_bytes == 0 ? 0 : lag_for(prefetched_share, work, block, items);
    if (tiles(work.kernel, work.n, block, items) == 1)
      return 0;
    return lag_for(caches <= quiet_caches ? quiet_share : totalled_share, work, block, items);
  }

  /// A filter counts as if it kept half.
  static std::size_t traffic(const KernelTraits &kernel) {
    return traffic_of(kernel.read_bytes, kernel.written_bytes / (counts.of<bool>(kernel) ? 2 : 1));
  }
};

} // namespace gridfold::analysis
