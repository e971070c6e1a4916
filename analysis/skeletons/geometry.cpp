#include "analysis/skeletons/geometry.h"

#include "analysis/skeletons/layout.h"
#include "support/error.h"

#include <algorithm>

std::string_view gridfold::name_of(Skeleton skeleton) {
  switch (skeleton) {
  case Skeleton::Map: return "map";
  case Skeleton::Fold: return "fold";
  case Skeleton::Scan: return "scan";
  case Skeleton::Rows: return "rows";
  case Skeleton::Permute: return "permute";
  }
  fail(ErrorKind::InvalidArgument, "name_of: {} is not a skeleton", static_cast<int>(skeleton));
}

namespace gridfold::analysis {

std::optional<Skeleton> skeleton_named(std::string_view name) {
  for (const Skeleton skeleton :
       {Skeleton::Map, Skeleton::Fold, Skeleton::Scan, Skeleton::Rows, Skeleton::Permute})
    if (name_of(skeleton) == name)
      return skeleton;
  return std::nullopt;
}

std::size_t accumulator_alignment(std::span<const Primitive> leaves) {
  return std::ranges::any_of(leaves, [](Primitive leaf) { return size_of(leaf) == 8; }) ? 8 : 4;
}

std::size_t accumulator_bytes(std::span<const Primitive> leaves) {
  std::size_t bytes = 0;
  for (const Primitive leaf : leaves)
    bytes += size_of(leaf);
  const std::size_t alignment = accumulator_alignment(leaves);
  return (bytes + alignment - 1) / alignment * alignment;
}

int least_block(Skeleton skeleton) { return (skeleton == Skeleton::Scan ? 2 : 1) * layout::warp_size; }

std::int64_t rows_of(const KernelTraits &kernel, std::int64_t n) {
  return kernel.skeleton == Skeleton::Rows || kernel.row_length == 1
             ? 1
             : std::max<std::int64_t>(n / kernel.row_length, 1);
}

std::int64_t tile_size(const KernelTraits &kernel, int block, int items) {
  // A stored sweep may have a block for each row, which it gives as 0 threads.
  if (kernel.skeleton == Skeleton::Rows)
    return (kernel.row_threads == 0 ? 1 : block / kernel.row_threads) * kernel.row_length;
  const int workers =
      kernel.skeleton == Skeleton::Scan ? layout::scan_workers(block) * layout::warp_size : block;
  return std::int64_t{workers} * items;
}

std::int64_t tile_count(const KernelTraits &kernel, std::int64_t n, int block, int items) {
  const std::int64_t rows = rows_of(kernel, n);
  return n <= 0 ? 1 : rows * ((((n / rows) - 1) / tile_size(kernel, block, items)) + 1);
}

std::size_t dynamic_smem(const KernelTraits &kernel, int block, int items) {
  const auto accumulator = static_cast<unsigned>(kernel.accumulator_bytes);
  const auto with_marks = [&](unsigned own) {
    const std::size_t marks = kernel.mark_bytes * static_cast<std::size_t>(tile_size(kernel, block, items));
    return marks == 0 ? own : layout::marks_offset(own) + marks + layout::mark_line_bytes;
  };
  switch (kernel.skeleton) {
  case Skeleton::Map:
  case Skeleton::Rows: return 0;
  case Skeleton::Fold: return with_marks(layout::fold_shared(block, accumulator).bytes);
  case Skeleton::Scan:
    return with_marks(layout::scan_shared(block, accumulator, static_cast<unsigned>(kernel.reduction_bytes),
                                          kernel.has_sums)
                          .bytes);
  case Skeleton::Permute: return kernel.table_bytes;
  }
  internal_error("unknown skeleton");
}

std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t n, const Launch &launch) {
  const auto bytes = [&](std::int64_t slots) {
    return static_cast<std::size_t>(
        layout::scratch_bytes(slots, static_cast<unsigned>(kernel.accumulator_bytes)));
  };
  switch (kernel.skeleton) {
  case Skeleton::Map:
  case Skeleton::Rows: return 0;
  case Skeleton::Permute: return kernel.locks ? layout::lock_count * sizeof(std::uint32_t) : 0;
  case Skeleton::Fold: return launch.grid == 1 ? 0 : bytes(launch.grid);
  case Skeleton::Scan: {
    const std::int64_t rows = rows_of(kernel, n);
    const std::int64_t tiles = tile_count(kernel, n, launch.block, launch.items_per_thread);
    const int workers = layout::scan_workers(launch.block);
    // Beyond its own slots, too, each 32 bits take a word.
    const std::size_t beyond = kernel.mark_bytes > 0
                                   ? layout::edge_bytes * (tiles + 1)
                                   : kernel.reduction_bytes * layout::tree_slots(tiles, workers, false);
    return bytes(rows * layout::tree_slots(tiles / rows, workers, !kernel.rounds)) + (2 * beyond);
  }
  }
  internal_error("unknown skeleton");
}

std::int64_t serial_chunks(const KernelTraits &kernel, std::int64_t n, const Launch &launch) {
  const std::int64_t rows = rows_of(kernel, n);
  const std::int64_t row_size =
      std::int64_t{layout::warp_size} * std::min(launch.items_per_thread, kernel.vector_width);
  if (kernel.skeleton == Skeleton::Scan)
    return tile_count(kernel, n, launch.block, launch.items_per_thread) / rows *
           layout::scan_workers(launch.block);
  if (kernel.skeleton != Skeleton::Fold || kernel.commutes)
    return 0;
  const std::int64_t blocks = std::max<std::int64_t>(launch.grid / rows, 1);
  return std::int64_t{1}
         << layout::fold_shares(((n / rows) + row_size - 1) / row_size, blocks, launch.block).height;
}

std::size_t element_traffic(const KernelTraits &kernel) {
  const std::size_t bytes = kernel.read_bytes + (kernel.written_bytes / (kernel.counts ? 2 : 1));
  return bytes == 0 ? 4 : bytes;
}

std::int64_t lag_within(double share, const KernelTraits &kernel, const DeviceProfile &device,
                        std::int64_t tile, std::int64_t tiles) {
  const double elements =
      share * static_cast<double>(device.l2_bytes) / static_cast<double>(element_traffic(kernel));
  return std::min(static_cast<std::int64_t>(elements) / tile, tiles);
}

GridRange valid_grids(Skeleton skeleton, std::int64_t tiles) {
  return skeleton == Skeleton::Scan ? GridRange{tiles, std::numeric_limits<std::int64_t>::max()}
                                    : GridRange{1, tiles};
}

} // namespace gridfold::analysis
