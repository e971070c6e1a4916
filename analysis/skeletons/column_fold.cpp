// A fold down columns, in one launch. A grid larger than the strips cuts each of them into shares.
#include "analysis/skeletons/columns.h"
#include "analysis/skeletons/entry.h"

namespace gridfold::analysis {

class ColumnFoldSkeleton final : public ColumnSkeleton {
public:
  std::string_view name() const override { return "column_fold"; }
  Skeleton family() const override { return Skeleton::Fold; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    const auto *body = problem.kernel.as<FoldBody>();
    return body ? lay_out_columns(problem, std::move(instance), body->once.targets) : Layouts();
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int items) const override {
    return column_bytes(kernel, block, items, false);
  }

  /// On each line, a counter for each strip and a slot for each column.
  std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &launch) const override {
    const Strips cut(kernel, n, launch.block, launch.items_per_thread);
    const std::int64_t blocks = launch.grid / cut.count;
    const std::int64_t lines = layout::column_lines(blocks);
    return blocks < 2 ? 0
                      : (sizeof(std::uint64_t) * lines * cut.count) +
                            board_bytes(kernel, lines * cut.packs * cut.width);
  }

  /// A tile here is a block's whole share of a strip.
  Demand demand(const Workload &work, const Launch &launch) const override {
    const Strips cut(work.kernel, work.n, launch.block, launch.items_per_thread);
    const int height =
        layout::share_height(cut.steps, std::max<std::int64_t>(launch.grid / cut.count, 1) * cut.shape.down);
    const std::int64_t blocks = (((cut.steps - 1) >> height) / cut.shape.down) + 1;
    Demand d = column_demand(work, launch, cut, cut.count * blocks);
    const Effort once = d.each_tile;
    d.each_tile = std::min(std::exp2(height), static_cast<double>(cut.steps)) * once;
    d.each_tile.barriers = once.barriers;
    d.each_tile.shuffles = once.shuffles;
    if (blocks > 1) {
      // The last block of each run fetches a few posts for each of its groups.
      d.each_tile.meetings = 1;
      d.last_meetings = std::ceil(std::log2(blocks) / std::log2(4 * cut.shape.down));
      d.cached_bytes =
          4 * d.tiles * cut.shape.across * cut.width * static_cast<double>(work.kernel.accumulator_bytes);
    }
    return d;
  }

  /// It joins its items as they come, and keeps a few levels of each column's tree.
  double held_bytes(const KernelTraits &kernel, int items) const override {
    constexpr double levels = 10;
    return (items * static_cast<double>(kernel.read_bytes) / 2) +
           (levels * std::min(items, kernel.vector_width) * static_cast<double>(kernel.accumulator_bytes));
  }

  /// A strip's blocks each take a power of two of steps for each group.
  std::set<std::int64_t> sweep_grids(const Workload &work, int block, int items,
                                     int resident) const override {
    constexpr std::int64_t many_waves = 32;
    const Strips cut(work.kernel, work.n, block, items);
    const std::int64_t wave = std::int64_t{resident} * work.device.sm_count;
    std::set<std::int64_t> found{cut.count * cut.tiles_down, std::min(cut.count, wave)};
    for (int height = 1; height <= layout::height_of(cut.tiles_down); ++height)
      if (const std::int64_t grid = cut.count * (((cut.tiles_down - 1) >> height) + 1);
          grid <= std::max(many_waves * wave, cut.count) && (2 * grid >= work.device.sm_count || height <= 3))
        found.insert(grid);
    if (cut.count < work.device.sm_count && cut.tiles_down > 16)
      found.erase(cut.count);
    return found;
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    DeviceCode code = column_code("column_fold", kernel, traits, items);
    code.packs_totals = true;
    // Neighbouring columns have neighbouring results only along the result's last axis.
    code.writes_streams =
        grain_of(kernel) + 2 == kernel.space.rank() && kernel.as<FoldBody>()->each.targets.empty();
    return with_harmless(kernel, std::move(code));
  }
};

template const Description &description<ColumnFoldSkeleton>();

} // namespace gridfold::analysis
