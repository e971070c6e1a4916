// Segmented scans, as one plain scan over all the elements.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/scan.h"

namespace gridfold::analysis {

class SegmentedScanSkeleton final : public ScanSkeleton {
public:
  std::string_view name() const override { return "segmented_scan"; }

  std::vector<Setting> settings() const override {
    std::vector<Setting> all = ScanSkeleton::settings();
    all.push_back(mark_bytes);
    return all;
  }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    if (!problem.kernel.as<ScanBody>() || !runs_of<Segments>(problem.kernel))
      return {};
    KernelTraits &traits = instance.traits;
    describe_body(problem, traits);
    count_segments(problem, instance);
    // The flag that marks a segment's start follows the value, and is padded as the value's alignment wants.
    traits.accumulator_bytes += accumulator_alignment(accumulator_of(problem.kernel));
    mark_bytes.set(traits, layout::scan_mark_bytes);
    total_ahead_if(true, traits);
    return {std::move(instance)};
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int items) const override {
    return with_marks(kernel, ScanSkeleton::shared_bytes(kernel, block, items), tile(kernel, block, items));
  }

  /// Where segments are short, a larger block takes much longer than the model can tell.
  std::set<int> weighed_blocks(const Workload &work, int items) const override {
    return follows_tree.of<bool>(work.kernel) ? ScanSkeleton::weighed_blocks(work, items)
                                              : std::set{128, 160, 192, 256, 288};
  }
  bool suits_block(const KernelTraits &, int) const override { return false; }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    DeviceCode code = ScanSkeleton::device_code(kernel, traits, items);
    code.function = "segmented_scan";
    code.declaration = "SegmentedScan<Op> op{{{{args}}}}";
    code.constants.push_back({mark_bytes.key, mark_bytes.of<int>(traits)});
    return code;
  }

private:
  /// For the segment at each edge of a tile.
  std::size_t bytes_beyond_slots(const KernelTraits &, std::int64_t tiles, int) const override {
    return static_cast<std::size_t>(layout::edge_bytes * (tiles + 1));
  }
};

template const Description &description<SegmentedScanSkeleton>();

} // namespace gridfold::analysis
