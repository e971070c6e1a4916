// Each skeleton's launch contract: least block, tile, grid, shared memory and scratch.
#pragma once

#include <gridfold/analysis/policy.h>

namespace gridfold::analysis {

int least_block(Skeleton skeleton);
std::int64_t tile_size(const KernelTraits &kernel, int block, int items);
/// At least 1, because a kernel over nothing may still have a seed to write.
std::int64_t tile_count(const KernelTraits &kernel, std::int64_t n, int block, int items);
std::size_t dynamic_smem(const KernelTraits &kernel, int block);
std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t tiles, std::int64_t grid);

struct GridRange {
  std::int64_t least;
  std::int64_t most;
};

/// The grids that are right for this many tiles.
GridRange valid_grids(Skeleton skeleton, std::int64_t tiles);

} // namespace gridfold::analysis
