// A user's own kernel. It has a launch contract like a skeleton's, but no code, and takes no program's
// kernel.
#include "analysis/skeletons/own.h"

#include "analysis/device/occupancy.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/skeletons/entry.h"
#include "support/error.h"

namespace gridfold::analysis {

class OwnSkeleton final : public Description {
public:
  std::string_view name() const override { return own::algorithm; }
  Skeleton family() const override { return Skeleton::Map; }

  std::vector<Setting> settings() const override {
    std::vector<Setting> all{own::strides, own::min_block, own::max_block};
    for (int items = 1; items <= own::most_items; items *= 2)
      for (int block = warp_size; block <= own::most_threads; block += warp_size)
        all.push_back(own::smem(block, items));
    return all;
  }

  Layouts lay_out(const Problem &, Instance) const override { return {}; }

  GridRange valid_grids(const KernelTraits &kernel, std::int64_t tiles) const override {
    return {own::strides.of<bool>(kernel) ? 1 : tiles, tiles};
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int items) const override {
    return own::smem(block, items).of<std::size_t>(kernel);
  }

  /// All that is known of it is the bytes of its arguments.
  std::string_view fitted_as() const override { return "map"; }
  int useful_items(const KernelTraits &kernel) const override { return map().useful_items(kernel); }
  std::set<int> weighed_blocks(const Workload &work, int items) const override {
    return map().weighed_blocks(work, items);
  }
  std::set<std::int64_t> weighed_grids(const Workload &work, int block, int items,
                                       int resident) const override {
    return map().weighed_grids(work, block, items, resident);
  }

  std::set<std::int64_t> sweep_grids(const Workload &work, int block, int items,
                                     int resident) const override {
    if (own::strides.of<bool>(work.kernel))
      return Description::sweep_grids(work, block, items, resident);
    return {tiles(work.kernel, work.n, block, items)};
  }

  DeviceCode device_code(const Kernel &, const KernelTraits &, int) const override {
    internal_error("a user's own kernel has no skeleton to emit");
  }

private:
  const Description &map() const { return *skeleton_named(fitted_as()); }
};

template const Description &description<OwnSkeleton>();

} // namespace gridfold::analysis
