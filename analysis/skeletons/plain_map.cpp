// A map in the least code. It only stands in for another skeleton's kernel while that is compiled.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/parts.h"

namespace gridfold::analysis {

class PlainMapSkeleton final : public Description {
public:
  std::string_view name() const override { return "plain_map"; }
  Skeleton family() const override { return Skeleton::Map; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    return problem.kernel.as<MapBody>() ? Layouts{std::move(instance)} : Layouts();
  }

  std::string_view fitted_as() const override { return "map"; }
  std::set<int> weighed_blocks(const Workload &, int) const override { return {256}; }
  bool suits_block(const KernelTraits &, int) const override { return false; }
  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items, int) const override {
    return {tiles(work.kernel, work.n, block, items)};
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int) const override {
    return {.function = "plain_map",
            .constants = body_constants(kernel, traits, 1, 0),
            .reads_streams = false,
            .writes_streams = false};
  }
};

template const Description &description<PlainMapSkeleton>();

} // namespace gridfold::analysis
