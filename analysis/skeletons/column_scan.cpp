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

  std::variant<const CostModel *, Rule> cost(const Workload &work) const override {
    constexpr std::size_t thread_bytes = 256;
    // Many rows take many registers. But few columns leave few threads to a line of memory.
    const int most_rows = columns.of(work.kernel) < 4 * warp_size ? 32 : 16;
    return Rule{even_block(work.kernel, 8),
                items_for(work.kernel, thread_bytes, work.kernel.accumulator_bytes, most_rows)};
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
