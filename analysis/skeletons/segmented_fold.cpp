// Segmented folds, as one ordered fold over all the elements.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/fold.h"

namespace gridfold::analysis {

class SegmentedFoldSkeleton final : public FoldSkeleton {
public:
  std::string_view name() const override { return "segmented_fold"; }
  std::vector<Setting> settings() const override { return {mark_bytes, ragged, gathers}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    if (!problem.kernel.as<FoldBody>() || !runs_of<Segments>(problem.kernel))
      return {};
    KernelTraits &traits = instance.traits;
    // A mark is a segment's number.
    const bool is_wide = count_segments(problem, instance) >= std::numeric_limits<std::uint32_t>::max();
    mark_bytes.set(traits, is_wide ? sizeof(std::uint64_t) : sizeof(std::uint32_t));
    traits.layout += is_wide ? ", with 64-bit marks" : "";
    const auto is_gather = [](const ir::Load *load) { return load->guarded; };
    gathers.set(traits, llvm::any_of(loads_of(&combining_of(problem.kernel)->element), is_gather) &&
                            traits.read_bytes <= 2 * sizeof(float) && traits.element_cost <= light_cost &&
                            traits.accumulator_bytes <= sizeof(float));
    // A span has what comes before its first end and after its last, and a segment's number.
    traits.accumulator_bytes = sizeof(std::int64_t) + (2 * traits.accumulator_bytes);
    return {std::move(instance)};
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int items) const override {
    return with_marks(kernel, FoldSkeleton::shared_bytes(kernel, block, items), tile(kernel, block, items));
  }

  /// A block searches the offsets for its first segment. It marks each tile's segments, and its warps meet to
  /// pass on the open one.
  Demand demand(const Workload &work, const Launch &launch) const override {
    constexpr double search_waits = 12;
    Demand d = FoldSkeleton::demand(work, launch);
    d.each_tile.barriers = 2;
    d.each_block.waits += search_waits;
    return d;
  }

  /// A block with no share would crowd the others onto fewer SMs.
  std::set<std::int64_t> sweep_grids(const Workload &work, int block, int items,
                                     int resident) const override {
    const std::int64_t all = tiles(work.kernel, work.n, block, items);
    std::set<std::int64_t> found;
    for (const std::int64_t grid : FoldSkeleton::sweep_grids(work, block, items, resident))
      found.insert(((all - 1) >> layout::share_height(all, grid)) + 1);
    return found;
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    DeviceCode code = chunk_code("segmented_fold", kernel, traits, items);
    code.declaration = "SegmentedFold<Op> op{{{{{args}}}}}";
    code.constants.push_back({mark_bytes.key, mark_bytes.of<int>(traits)});
    code.constants.push_back({gathers.key, gathers.of<bool>(traits)});
    if (gathers.of<bool>(traits))
      code.registers = gathering_registers;
    return code;
  }

private:
  /// Whether it gathers a word for each element, and does little else, as a sparse product does.
  static constexpr Setting gathers = Setting::flag("gathers");
  static constexpr int light_cost = 80;
  static constexpr int gathering_registers = 48;
};

template const Description &description<SegmentedFoldSkeleton>();

} // namespace gridfold::analysis
