// Map: each warp loads a chunk, computes it and stores it.
#include "analysis/skeletons/cost_model.h"
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/parts.h"

#include <cmath>

namespace gridfold::analysis {

class MapSkeleton final : public Description, CostModel {
public:
  std::string_view name() const override { return "map"; }
  Skeleton family() const override { return Skeleton::Map; }
  std::vector<Setting> settings() const override { return {ragged}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    return problem.kernel.as<MapBody>() ? Layouts{std::move(instance)} : Layouts();
  }

  std::variant<const CostModel *, Rule> cost(const Workload &) const override {
    return static_cast<const CostModel *>(this);
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    return chunk_code("map", kernel, traits, items);
  }

private:
  const SpeedConstants &constants() const override {
    static constexpr SpeedConstants fitted{.launch = 3.14,
                                           .latency = 0.646,
                                           .serial = 0.00165,
                                           .issue = 0.000102,
                                           .item_work = 1.72,
                                           .row_work = 8.42,
                                           .word_work = 2,
                                           .warp_work = 68.3,
                                           .efficiency = 1.04,
                                           .sm_bandwidth = 1.45e+05,
                                           .dispatch = 0.000286,
                                           .dispatch_word = 0.0002,
                                           .blend = 2.25,
                                           .drain = 0.0376,
                                           .partial_row = 0.145,
                                           .meet = 0.802,
                                           .step = 0.4,
                                           .step_word = 0.0499};
    return fitted;
  }

  int useful_items(const KernelTraits &kernel) const override { return 4 * kernel.vector_width; }

  // Larger blocks gain nothing that can be measured, and nor does a capped grid.
  bool weighs_block(int block) const override { return block == 128 || block == 256; }
  std::vector<std::int64_t> grids(const Workload &work, int block, int items, int) const override {
    return {tiles(work.kernel, work.n, block, items)};
  }

  /// Once memory is busy, a map slows by about 0.7% whenever a thread's bytes double. The charge is higher,
  /// since the blend lets the other bounds, which fall with more items, count a little too.
  double crowding(const KernelTraits &kernel, int items) const override {
    constexpr double per_doubling = 0.015;
    const double bytes = items * static_cast<double>(traffic(kernel));
    return 1 + (per_doubling * std::log2(std::max(bytes / 16, 1.0)));
  }
};

template const Description &description<MapSkeleton>();

} // namespace gridfold::analysis
