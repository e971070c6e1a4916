#include "analysis/planner.h"

#include "analysis/geometry.h"
#include "analysis/layout.h"
#include "support/error.h"
#include "support/text.h"

#include <algorithm>
#include <bit>
#include <map>

namespace gridfold::analysis {
namespace {

using layout::warp_size;

/// Why a block of a valid size cannot run. Empty if it can.
std::string why_block_fails(const KernelModel &kernel, const DeviceProfile &device,
                            const LaunchConstraints &constraints, int block, int items) {
  const std::size_t smem = kernel.dynamic_smem(block, items);
  const auto too_much = [&](std::string_view whose, std::size_t limit) {
    return fmt::format("a block of {} threads needs {} bytes of shared memory, and {} limit is {}", block,
                       smem, whose, limit);
  };
  if (smem > constraints.max_dynamic_smem)
    return too_much("the constraints'", constraints.max_dynamic_smem);
  if (smem > device.smem_per_block_optin)
    return too_much("the device's", device.smem_per_block_optin);
  const Occupancy occupancy = kernel.occupancy(block, items);
  if (occupancy.active_blocks > 0)
    return {};
  return fmt::format(
      "a block of {} threads, with {} registers each and {} bytes of shared memory, exceeds the device's {}",
      block, kernel.resources(items).registers, smem,
      occupancy.limiters.empty()
          ? "limits"
          : join(occupancy.limiters, [](Limiter limiter) { return name_of(limiter); }, " and "));
}

class Model final : public KernelModel {
public:
  Model(const KernelTraits &traits, CompileVariant compile, const DeviceProfile &device,
        const LaunchConstraints &constraints)
      : traits_(traits), compile_(compile), device_(device), constraints_(constraints) {}

  const KernelTraits &traits() const override { return traits_; }

  std::int64_t tile(int block, int items) const override {
    check_shape(block, items);
    return tile_size(traits_, block, items);
  }

  std::int64_t grid(std::int64_t n, int block, int items) const override {
    check_shape(block, items);
    return tile_count(traits_, n, block, items);
  }

  std::size_t dynamic_smem(int block, int items) const override {
    check_shape(block, items);
    return analysis::dynamic_smem(traits_, block);
  }

  Resources resources(int items) const override { return variant(items).resources(); }

  Occupancy occupancy(int block, int items) const override {
    return variant(items).occupancy(block, dynamic_smem(block, items));
  }

  BestBlock best_block(int items) const override {
    const BlockRange range = allowed_blocks(traits_, device_, constraints_);
    if (range.least > range.most)
      return {};
    // The query takes no lower bound and no cap, so a block that breaks either asks for more than there is.
    const auto smem = [&](int block) {
      const bool allowed =
          block >= range.least && analysis::dynamic_smem(traits_, block) <= constraints_.max_dynamic_smem;
      return allowed ? analysis::dynamic_smem(traits_, block) : device_.smem_per_sm + 1;
    };
    return variant(items).best_block(smem, range.most);
  }

private:
  void check_items(int items) const {
    if (items < 1 || items > traits_.max_items || !std::has_single_bit(static_cast<unsigned>(items)))
      fail(ErrorKind::InvalidLaunch,
           "{}: items per thread must be a power of two from 1 to {}, but the policy chose {}",
           traits_.operations, traits_.max_items, items);
  }

  void check_shape(int block, int items) const {
    check_items(items);
    if (block < traits_.least_block || block > device_.max_threads_per_block || block % warp_size != 0)
      fail(ErrorKind::InvalidLaunch,
           "{}: the block must be a multiple of {} from {} to {}, but the policy chose {}",
           traits_.operations, warp_size, traits_.least_block, device_.max_threads_per_block, block);
  }

  const OccupancySource &variant(int items) const {
    check_items(items);
    std::shared_ptr<const OccupancySource> &compiled = variants_[items];
    if (!compiled)
      compiled = compile_(items);
    return *compiled;
  }

  const KernelTraits &traits_;
  CompileVariant compile_;
  const DeviceProfile &device_;
  const LaunchConstraints &constraints_;
  mutable std::map<int, std::shared_ptr<const OccupancySource>> variants_;
};

} // namespace

BlockRange allowed_blocks(const KernelTraits &kernel, const DeviceProfile &device,
                          const LaunchConstraints &constraints) {
  const int least =
      std::max(kernel.least_block, std::min(constraints.min_block, device.max_threads_per_block + 1));
  const int most = std::min(constraints.max_block, device.max_threads_per_block);
  return {(least + warp_size - 1) / warp_size * warp_size, most / warp_size * warp_size};
}

std::string why_nothing_fits(const KernelModel &kernel, const DeviceProfile &device,
                             const LaunchConstraints &constraints) {
  const BlockRange range = allowed_blocks(kernel.traits(), device, constraints);
  if (range.least <= range.most)
    return why_block_fails(kernel, device, constraints, range.least, 1);
  return fmt::format("it needs a multiple of {} threads from {} to {}, and the constraints allow {} to {}",
                     warp_size, kernel.traits().least_block, device.max_threads_per_block,
                     constraints.min_block, constraints.max_block);
}

KernelPlan plan_kernel(const KernelTraits &kernel, CompileVariant compile, const DeviceProfile &device,
                       std::int64_t n, const Policy &policy, const LaunchConstraints &constraints) {
  const Model model(kernel, compile, device, constraints);
  Launch launch = policy(model, device, n, constraints);
  const int block = launch.block;
  const int items = launch.items_per_thread;

  const std::int64_t tiles = model.grid(n, block, items);
  if (block < constraints.min_block || block > constraints.max_block)
    fail(ErrorKind::InvalidLaunch, "{}: the policy chose a block of {}, and the constraints allow {} to {}",
         kernel.operations, block, constraints.min_block, constraints.max_block);
  if (const std::string cause = why_block_fails(model, device, constraints, block, items); !cause.empty())
    fail(ErrorKind::InvalidLaunch, "{}: the policy's launch does not fit: {}", kernel.operations, cause);
  const GridRange grids = valid_grids(kernel.skeleton, tiles);
  if (grids.least > device.max_grid)
    fail(ErrorKind::InvalidLaunch, "{}: {} elements need {} blocks of this shape, and the device allows {}",
         kernel.operations, n, grids.least, device.max_grid);
  if (const std::int64_t most = std::min(grids.most, device.max_grid);
      launch.grid < grids.least || launch.grid > most)
    fail(ErrorKind::InvalidLaunch, "{}: the grid must be from {} to {} blocks, but the policy chose {}",
         kernel.operations, grids.least, most, launch.grid);

  return {.name = kernel.name,
          .operations = kernel.operations,
          .elements = n,
          .block = block,
          .grid = launch.grid,
          .items_per_thread = items,
          .dynamic_smem = model.dynamic_smem(block, items),
          .scratch_bytes = scratch_bytes(kernel, tiles, launch.grid),
          .resources = model.resources(items),
          .occupancy = model.occupancy(block, items),
          .reason = std::move(launch.reason)};
}

} // namespace gridfold::analysis
