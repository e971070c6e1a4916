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

  std::variant<const CostModel *, Rule> cost(const Workload &work) const override {
    constexpr std::size_t bytes_in_flight = 256;
    constexpr int most_rows = 32;
    constexpr int waves = 3;
    const KernelTraits &kernel = work.kernel;
    const int items =
        items_for(kernel, bytes_in_flight, std::max(held_bytes(kernel, false), std::size_t{2}), most_rows);
    // So many items take half of a thread's most registers, and a larger block would be alone on its SM.
    constexpr int crowding_items = 64;
    const int block = items < crowding_items ? even_block(kernel, 8) : even_block(kernel, 4);
    const Strips cut(kernel, work.n, block, items);
    // Long shares leave few totals to fold, but a last wave that is not full must count for little.
    const auto grid = [=](const Rule::Fit &fit) {
      int height = layout::height_of(cut.steps);
      while (height > 0 && cut.count * (cut.steps >> height) < waves * fit.wave * cut.shape.down)
        --height;
      const std::int64_t shares = ((cut.steps - 1) >> height) + 1;
      return std::min(fit.tiles, cut.count * (((shares - 1) / cut.shape.down) + 1));
    };
    return Rule{block, items, "as few for each strip of columns as make three waves", grid};
  }

  /// A strip's blocks each take a power of two of steps for each group.
  std::set<std::int64_t> sweep_grids(const Workload &work, int block, int items, int resident) const override {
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
