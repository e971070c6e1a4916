// What a description says by default of a thread's work: it loads a chunk, computes it and stores it.
#include "analysis/skeletons/parts.h"

#include <cmath>

namespace gridfold::analysis {

Demand Description::demand(const Workload &work, const Launch &launch) const {
  const KernelTraits &kernel = work.kernel;
  const int items = launch.items_per_thread;
  const std::int64_t rows = rows_in(kernel, work.n);
  const std::int64_t length = work.n / rows;
  const std::int64_t chunk = std::int64_t{warp_size} * items;
  Demand d = streaming_demand(work, launch, tiles(kernel, work.n, launch.block, items));
  const std::int64_t chunks = std::max<std::int64_t>((length + chunk - 1) / chunk, 1);
  d.warps = std::min(static_cast<double>(tile(kernel, launch.block, items)) / static_cast<double>(chunk),
                     std::ceil(static_cast<double>(rows * chunks) / d.tiles));
  d.each_tile = step_effort(kernel, items);
  d.partial_rows = partial_rows(kernel, length, items);
  d.partial_share = rows > 1 ? static_cast<double>(rows) / d.tiles : 0;
  return d;
}

double Description::held_bytes(const KernelTraits &kernel, int items) const {
  return loaded_bytes(kernel, items, kernel.read_bytes);
}

} // namespace gridfold::analysis
