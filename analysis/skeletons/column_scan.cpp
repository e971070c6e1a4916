// A scan down columns, in one pass over memory. Blocks beyond the tiles are its lag.
#include "analysis/skeletons/columns.h"
#include "analysis/skeletons/entry.h"

namespace gridfold::analysis {

class ColumnScanSkeleton final : public ColumnSkeleton {
public:
  std::string_view name() const override { return "column_scan"; }
  Skeleton family() const override { return Skeleton::Scan; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    const auto *body = problem.kernel.as<ScanBody>();
    return body ? lay_out_columns(problem, std::move(instance), body->each.targets) : Layouts();
  }

  GridRange valid_grids(const KernelTraits &, std::int64_t tiles) const override {
    return {tiles, std::numeric_limits<std::int64_t>::max()};
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int items) const override {
    return column_bytes(kernel, block, items, true);
  }

  /// A slot for each column of each tile.
  std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &launch) const override {
    const Strips cut(kernel, n, launch.block, launch.items_per_thread);
    return board_bytes(kernel, cut.tiles_down == 1 ? 0 : cut.tiles_down * cut.packs * cut.width);
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    const Strips cut(work.kernel, work.n, launch.block, launch.items_per_thread);
    Demand d = column_demand(work, launch, cut, cut.count * cut.tiles_down);
    d.each_tile.own +=
        launch.items_per_thread * work.kernel.combine_cost * std::log2(launch.items_per_thread / cut.width);
    // A tile waits for a post for each bit of its number, and the deeper the tiles in flight, the longer.
    const double height = std::log2(cut.tiles_down);
    d.each_tile.meetings =
        std::min(height, std::log2(1 + (8.0 * work.device.sm_count / static_cast<double>(cut.count)))) / 4;
    d.each_tile.accesses += height / 2 * cut.width / cut.shape.down;
    d.last_meetings = height / 2;
    d.queued = d.tiles;
    d.cached_bytes = d.tiles * (1 + (height / 2)) * 2 * cut.shape.across * cut.width *
                     static_cast<double>(work.kernel.accumulator_bytes);
    return d;
  }

  double held_bytes(const KernelTraits &kernel, int items) const override {
    return static_cast<double>(items * item_bytes(kernel, true));
  }

  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items, int) const override {
    return {tiles(work.kernel, work.n, block, items)};
  }

  std::set<std::int64_t> sweep_grids(const Workload &work, int block, int items, int) const override {
    const std::int64_t all = tiles(work.kernel, work.n, block, items);
    std::set<std::int64_t> found{all};
    for (const double share : {0.05, 0.1, 0.15, 0.2})
      found.insert(all + lag_within(share, work, traffic(work.kernel), tile(work.kernel, block, items), all));
    return found;
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    DeviceCode code = column_code("column_scan", kernel, traits, items);
    const Writes &each = kernel.as<ScanBody>()->each;
    for (const Target &target : each.targets) {
      Ref offset = target.offset ? each.code.results[*target.offset] : nullptr;
      if (const Access *access = kernel.access_at(offset); access &&
                                                           access->contiguous_axis() == grain_of(kernel) &&
                                                           access->is_affine_on(folded_axis(kernel)))
        code.packed_offset = offset;
    }
    return with_harmless(kernel, std::move(code));
  }

private:
  static std::size_t traffic(const KernelTraits &kernel) {
    return traffic_of(kernel.read_bytes, kernel.written_bytes);
  }
};

template const Description &description<ColumnScanSkeleton>();

} // namespace gridfold::analysis
