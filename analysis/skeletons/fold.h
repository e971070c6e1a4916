// Fold, in one launch: of a vector, or of rows that are too few and long for a warp each. The segmented fold
// builds on it.
#pragma once

#include "analysis/skeletons/parts.h"

#include <bit>
#include <cmath>

namespace gridfold::analysis {

class FoldSkeleton : public Description {
public:
  std::string_view name() const override { return "fold"; }
  Skeleton family() const override { return Skeleton::Fold; }
  std::vector<Setting> settings() const override { return {row_length, ragged}; }

  Layouts lay_out(const Problem &problem, Instance instance) const override {
    if (!problem.kernel.as<FoldBody>())
      return {};
    give_rows_blocks(problem, instance);
    return {std::move(instance)};
  }

  std::int64_t tiles(const KernelTraits &kernel, std::int64_t n, int block, int items) const override {
    const std::int64_t rows = rows_in(kernel, n);
    return rows * Description::tiles(kernel, n / rows, block, items);
  }

  std::size_t shared_bytes(const KernelTraits &kernel, int block, int) const override {
    return layout::fold_shared(block, static_cast<unsigned>(kernel.accumulator_bytes)).bytes;
  }

  std::size_t scratch_bytes(const KernelTraits &kernel, std::int64_t, const Launch &launch) const override {
    return launch.grid == 1 ? 0 : board_bytes(kernel, launch.grid);
  }

  /// The steps of one warp.
  std::int64_t serial_chunks(const KernelTraits &kernel, std::int64_t n,
                             const Launch &launch) const override {
    const int row = warp_size * std::min(launch.items_per_thread, kernel.vector_width);
    return kernel.commutes ? 0 : std::int64_t{1} << shares_of(kernel, n, launch, row).height;
  }

  Demand demand(const Workload &work, const Launch &launch) const override {
    const KernelTraits &kernel = work.kernel;
    const int items = launch.items_per_thread;
    const std::int64_t rows = rows_in(kernel, work.n);
    Demand d = Description::demand(work, launch);
    // A row's blocks are a whole number, and in order each has a power of two of chunks.
    const layout::FoldShares shares = shares_of(kernel, work.n, launch, warp_size * items);
    const std::int64_t each_row =
        kernel.commutes ? std::max<std::int64_t>(launch.grid / rows, 1) : shares.blocks;
    d.blocks = static_cast<double>(std::min(launch.grid, rows * each_row));
    if (!kernel.commutes) {
      d.tiles = static_cast<double>(rows * each_row) * std::exp2(shares.height);
      d.warps = std::min<double>(d.warps, shares.warps);
      add_shuffles(d.each_tile, kernel, packs_in(kernel, items) + warp_steps);
    }
    const double turns = std::max(static_cast<double>(rows) / d.blocks, 1.0);
    d.each_block.barriers = turns;
    add_shuffles(d.each_block, kernel, turns * warp_steps * (kernel.commutes ? 2 : 1));
    if (each_row > 1) {
      d.each_block.waits = 1;
      d.last_meetings = std::ceil(static_cast<double>(each_row) / launch.block);
      d.queued = static_cast<double>(each_row);
    }
    return d;
  }

  std::set<int> weighed_blocks(const Workload &, int) const override { return {128, 256, 512, 1024}; }

  /// On the tree, any other leaves warps idle.
  bool suits_block(const KernelTraits &kernel, int block) const override {
    return kernel.commutes || std::has_single_bit(static_cast<unsigned>(block));
  }

  DeviceCode device_code(const Kernel &kernel, const KernelTraits &traits, int items) const override {
    constexpr int least_registers = 40;
    DeviceCode code = chunk_code("fold", kernel, traits, items);
    code.registers = register_budget(kernel, items, least_registers);
    return code;
  }

private:
  /// How the blocks of one row share its pieces of this many elements.
  static layout::FoldShares shares_of(const KernelTraits &kernel, std::int64_t n, const Launch &launch,
                                      std::int64_t piece) {
    const std::int64_t rows = rows_in(kernel, n);
    return layout::fold_shares(((n / rows) + piece - 1) / piece,
                               std::max<std::int64_t>(launch.grid / rows, 1), launch.block);
  }
};

} // namespace gridfold::analysis
