// Fold, in one launch: of a vector, or of rows that are too few and long for a warp each. The segmented fold
// builds on it.
#pragma once

#include "analysis/skeletons/cost_model.h"
#include "analysis/skeletons/parts.h"

#include <bit>
#include <cmath>

namespace gridfold::analysis {

class FoldSkeleton : public Description, CostModel {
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

  std::variant<const CostModel *, Rule> cost(const Workload &) const override {
    return static_cast<const CostModel *>(this);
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

  const SpeedConstants &constants() const override {
    static constexpr SpeedConstants fitted{.launch = 4.04,
                                           .latency = 0.394,
                                           .serial = 0.000512,
                                           .issue = 6.53e-05,
                                           .item_work = 1.89,
                                           .row_work = 43.5,
                                           .word_work = 7.62,
                                           .warp_work = 133,
                                           .efficiency = 1.1,
                                           .sm_bandwidth = 2.78e+05,
                                           .dispatch = 0.000361,
                                           .dispatch_word = 0.000154,
                                           .blend = 1.34,
                                           .drain = 0.00871,
                                           .partial_row = 0.068,
                                           .meet = 0.477,
                                           .step = 0.487,
                                           .step_word = 0.0439};
    return fitted;
  }

  /// Otherwise it leaves warps idle.
  bool suits_tree(const KernelTraits &kernel, int block) const override {
    return kernel.commutes || std::has_single_bit(static_cast<unsigned>(block));
  }

  std::vector<std::int64_t> grids(const Workload &work, int block, int items, int resident) const override {
    return capped_grids(work.device, tiles(work.kernel, work.n, block, items), resident);
  }

  double tile_work(const SpeedConstants &c, const KernelTraits &kernel, int items) const override {
    const double own = CostModel::tile_work(c, kernel, items);
    return kernel.commutes ? own
                           : own + ((access_rows(kernel, items) + warp_steps) * shuffle_work(c, kernel));
  }

  /// A fold in order gives each a power of two of chunks.
  std::int64_t busy_blocks(const Workload &work, const Launch &launch) const override {
    const std::int64_t rows = rows_in(work.kernel, work.n);
    if (work.kernel.commutes || launch.grid <= rows)
      return launch.grid;
    return rows * shares_of(work.kernel, work.n, launch, warp_size * launch.items_per_thread).blocks;
  }

  std::optional<double> further_steps(const Workload &work, const Launch &launch, double,
                                      int) const override {
    return std::ceil(static_cast<double>(busy_blocks(work, launch)) /
                     static_cast<double>(rows_in(work.kernel, work.n) * launch.block)) -
           1;
  }
};

} // namespace gridfold::analysis
