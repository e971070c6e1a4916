#include "analysis/skeletons/description.h"

#include "analysis/device/occupancy.h"

namespace gridfold::analysis {

int Description::least_block() const { return warp_size; }

std::int64_t Description::tile(const KernelTraits &, int block, int items) const {
  return std::int64_t{block} * items;
}

std::int64_t Description::tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const {
  return n <= 0 ? 1 : ((n - 1) / tile(kernel, block, items)) + 1;
}

std::set<int> Description::sweep_blocks(const Workload &, int) const {
  return {32, 64, 96, 128, 160, 192, 256, 288, 384, 512, 544, 640, 768, 1024};
}

std::set<std::int64_t> Description::sweep_grids(const Workload &work, int block, int items,
                                                int resident) const {
  constexpr std::int64_t many_waves = 32;
  const std::int64_t all = tiles(work.kernel, work.n, block, items);
  std::set<std::int64_t> grids{all, std::min(all, many_waves * resident * work.device.sm_count)};
  for (const std::int64_t grid : capped_grids(work.device, all, resident))
    grids.insert(grid);
  return grids;
}

std::set<int> Description::weighed_blocks(const Workload &, int) const {
  return {32, 64, 128, 256, 512, 1024};
}

std::int64_t lag_within(double share, const Workload &work, std::size_t traffic, std::int64_t tile,
                        std::int64_t tiles) {
  const double elements = share * static_cast<double>(work.device.l2_bytes) / static_cast<double>(traffic);
  return std::min(static_cast<std::int64_t>(elements) / tile, tiles);
}

std::vector<std::int64_t> capped_grids(const DeviceProfile &device, std::int64_t tiles, int resident) {
  std::set<std::int64_t> grids{std::min<std::int64_t>(tiles, device.sm_count)};
  for (const std::int64_t waves : {1, 2, 4, 8})
    grids.insert(std::min({tiles, waves * resident * device.sm_count, device.max_grid}));
  // One block meets no other, which can pay for a few rounds.
  if (constexpr int few_rounds = 16; tiles <= few_rounds)
    grids.insert(1);
  return {grids.begin(), grids.end()};
}

std::size_t traffic_of(std::size_t read_bytes, std::size_t written_bytes) {
  return read_bytes + written_bytes == 0 ? 4 : read_bytes + written_bytes;
}

} // namespace gridfold::analysis
