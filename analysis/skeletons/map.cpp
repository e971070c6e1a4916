// Map: each warp loads a chunk, computes it and stores it.
#include "analysis/skeletons/entry.h"
#include "analysis/skeletons/irregular.h"
#include "analysis/skeletons/parts.h"

#include <bit>

namespace gridfold::analysis {

class MapSkeleton final : public Description {
public:
  std::string_view name() const override { return "map"; }
  Skeleton family() const override { return Skeleton::Map; }
  std::vector<Setting> settings() const override { return {ragged}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    return problem.kernel.as<MapBody>() ? Layouts{std::move(instance)} : Layouts();
  }

  int useful_items(const KernelTraits &kernel) const override { return 4 * kernel.vector_width; }
  std::set<int> weighed_blocks(const Workload &, int) const override { return {128, 256}; }
  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items,
                                       int resident) const override {
    const std::int64_t all = tiles(work.kernel, work.n, block, items);
    const std::int64_t wave = std::int64_t{resident} * work.device.sm_count;
    // A lane that has left a loop goes on to its next tile. That evens out their rounds, but parts their
    // loads. So it pays for a long loop, with six to twelve tiles for each block.
    constexpr std::int64_t even_share = 6;
    constexpr std::int64_t long_loop = 200;
    const auto waves = static_cast<std::int64_t>(std::bit_floor<std::uint64_t>(all / wave / even_share));
    if (irregular::diverges.of<bool>(work.kernel) && irregular::gathers.of(work.kernel) == 0 &&
        irregular::loop_cost.of(work.kernel) >= long_loop && all >= even_share * wave)
      return {all, waves * wave};
    return {all};
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    return chunk_code("map", kernel, traits, items);
  }
};

template const Description &description<MapSkeleton>();

} // namespace gridfold::analysis
