// Each skeleton's launch contract: least block, tile, grid, shared memory and scratch.
#pragma once

#include <gridfold/analysis/policy.h>
#include <gridfold/ir/type.h>

namespace gridfold::analysis {

std::optional<Skeleton> skeleton_named(std::string_view name);

/// Shuffles move whole words, so it is at least 4.
std::size_t accumulator_alignment(std::span<const Primitive> leaves);
/// The size of a struct of these leaves, from widest to narrowest, so that only its end is padded.
std::size_t accumulator_bytes(std::span<const Primitive> leaves);

/// A permute's table that is larger than this leaves an SM few blocks, so they must be large.
constexpr std::size_t small_table_bytes = 32 << 10;

int least_block(Skeleton skeleton);
/// The rows of a Fold or a Scan, each of which has tiles of its own. 1 for any other kernel.
std::int64_t rows_of(const KernelTraits &kernel, std::int64_t n);
std::int64_t tile_size(const KernelTraits &kernel, int block, int items);
/// At least 1, because a kernel over nothing may still have a seed to write.
std::int64_t tile_count(const KernelTraits &kernel, std::int64_t n, int block, int items);
std::size_t dynamic_smem(const KernelTraits &kernel, int block, int items);
std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &launch);
/// The most chunks that a kernel numbers in one run: those of a scan's row, or the steps of a fold's warp.
std::int64_t serial_chunks(const KernelTraits &kernel, std::int64_t n, const Launch &launch);

/// The bytes that move for each element. A kernel that only computes counts as if it read a word, and a
/// filter as if it kept half.
std::size_t element_traffic(const KernelTraits &kernel);

/// The longest lag for a scan whose traffic stays within a share of the L2 cache.
std::int64_t lag_within(double share, const KernelTraits &kernel, const DeviceProfile &device,
                        std::int64_t tile, std::int64_t tiles);

struct GridRange {
  std::int64_t least;
  std::int64_t most;
};

/// The grids that are right for this many tiles.
GridRange valid_grids(Skeleton skeleton, std::int64_t tiles);

} // namespace gridfold::analysis
