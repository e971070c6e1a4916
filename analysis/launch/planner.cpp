#include "analysis/launch/planner.h"

#include "analysis/device/bounds.h"
#include "analysis/launch/speed_model.h"
#include "analysis/skeletons/catalogue.h"
#include "analysis/skeletons/layout.h"
#include "support/error.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <bit>

namespace gridfold::analysis {
namespace {

/// Why a block of a valid size cannot run. Empty if it can.
std::string why_launch_fails(const KernelModel &kernel, const DeviceProfile &device,
                             const LaunchConstraints &constraints, int block, int items) {
  const std::size_t smem = kernel.dynamic_smem(block, items);
  if (smem > constraints.max_dynamic_smem)
    return why_cap_fails(block, smem, constraints.max_dynamic_smem);
  // A kernel that needs too much shared memory may be slow to compile, and fails whatever its registers.
  if (smem > device.smem_per_block_optin)
    return why_block_fails(OccupancyCalculator(device, Resources()), device, block, smem);
  if (kernel.occupancy(block, items).active_blocks > 0)
    return {};
  return why_block_fails(OccupancyCalculator(device, kernel.resources(items)), device, block, smem);
}

void check_layout(const KernelModel &kernel, int index) {
  if (index < 0 || index >= kernel.layouts())
    fail(ErrorKind::InvalidLaunch,
         "{}: the layout must be from 0 to {} at these sizes, but the policy chose {}",
         kernel.traits().operations, kernel.layouts() - 1, index);
}

} // namespace

const LayoutPlanner &KernelPlanner::layout(int index) const {
  check_layout(*this, index);
  return layouts_[index];
}

KernelPlan KernelPlanner::plan(std::int64_t n, const Policy &policy) const {
  const Launch launch = policy(*this, device_, n, constraints_);
  return layout(launch.layout).check(n, launch);
}

LayoutPlanner::LayoutPlanner(const KernelTraits &traits, int index, const CompileVariant &compile,
                             const DeviceProfile &device, const LaunchConstraints &constraints)
    : traits_(traits), skeleton_(skeleton_of(traits)), index_(index), compile_(compile), device_(device),
      constraints_(constraints) {}

const KernelModel &LayoutPlanner::layout(int index) const {
  check_layout(*this, index);
  return *this;
}

std::int64_t LayoutPlanner::tile(int block, int items) const {
  check_shape(block, items);
  return skeleton_.tile(traits_, block, items);
}

std::int64_t LayoutPlanner::grid(std::int64_t n, int block, int items) const {
  check_shape(block, items);
  return skeleton_.tiles(traits_, n, block, items);
}

std::size_t LayoutPlanner::dynamic_smem(int block, int items) const {
  check_shape(block, items);
  return skeleton_.shared_bytes(traits_, block, items);
}

Resources LayoutPlanner::resources(int items) const { return variant(items)->attributes().resources; }

Occupancy LayoutPlanner::occupancy(int block, int items) const {
  const std::size_t smem = dynamic_smem(block, items);
  return variant(items)->occupancy(block, smem);
}

BestBlock LayoutPlanner::best_block(int items) const {
  const BlockRange range = allowed_blocks(traits_, device_, constraints_);
  if (range.least > range.most)
    return {};
  // The query takes no lower bound and no cap, so a block that breaks either asks for more than there is.
  const auto smem = [&](int block) {
    const bool allowed = block >= range.least &&
                         skeleton_.shared_bytes(traits_, block, items) <= constraints_.max_dynamic_smem;
    return allowed ? skeleton_.shared_bytes(traits_, block, items) : device_.smem_per_sm + 1;
  };
  return variant(items)->best_block(smem, range.most);
}

void LayoutPlanner::check_items(int items) const {
  if (!has_variant(traits_, items))
    fail(ErrorKind::InvalidLaunch,
         "{}: items per thread must be a power of two from 1 to {}, but the policy chose {}",
         traits_.operations, traits_.max_items, items);
}

void LayoutPlanner::check_shape(int block, int items) const {
  check_items(items);
  if (block < traits_.least_block || block > device_.max_threads_per_block || block % warp_size != 0)
    fail(ErrorKind::InvalidLaunch,
         "{}: the block must be a multiple of {} from {} to {}, but the policy chose {}", traits_.operations,
         warp_size, traits_.least_block, device_.max_threads_per_block, block);
}

const std::shared_ptr<const OccupancySource> &LayoutPlanner::variant(int items) const {
  check_items(items);
  std::shared_ptr<const OccupancySource> &compiled = variants_[items];
  if (!compiled)
    compiled = compile_(index_, items);
  return compiled;
}

KernelPlan LayoutPlanner::check(std::int64_t n, Launch launch) const {
  const int block = launch.block;
  const int items = launch.items_per_thread;
  const std::string &operations = traits_.operations;

  const std::int64_t tiles = grid(n, block, items);
  if (block < constraints_.min_block || block > constraints_.max_block)
    fail(ErrorKind::InvalidLaunch, "{}: the policy chose a block of {}, and the constraints allow {} to {}",
         operations, block, constraints_.min_block, constraints_.max_block);
  if (const std::string cause = why_launch_fails(*this, device_, constraints_, block, items); !cause.empty())
    fail(ErrorKind::InvalidLaunch, "{}: the policy's launch does not fit: {}", operations, cause);
  const GridRange grids = skeleton_.valid_grids(traits_, tiles);
  if (grids.least > device_.max_grid)
    fail(ErrorKind::InvalidLaunch, "{}: {} elements need {} blocks of this shape, and the device allows {}",
         operations, n, grids.least, device_.max_grid);
  if (const std::int64_t most = std::min(grids.most, device_.max_grid);
      launch.grid < grids.least || launch.grid > most)
    fail(ErrorKind::InvalidLaunch, "{}: the grid must be from {} to {} blocks, but the policy chose {}",
         operations, grids.least, most, launch.grid);
  launch.grid = static_cast<std::int64_t>(llvm::alignTo(launch.grid, grids.step));
  if (const std::int64_t chunks = skeleton_.serial_chunks(traits_, n, launch); chunks > layout::max_chunks)
    fail(ErrorKind::InvalidLaunch,
         "{}: {} elements make a run of {} chunks under this launch, and the limit is {}", operations, n,
         chunks, layout::max_chunks);

  const Occupancy resident = occupancy(block, items);
  const double modelled =
      SpeedModel({traits_, device_, n})
          .estimate(launch, resident.active_blocks, resources(launch.items_per_thread).local_bytes)
          .microseconds;
  return {.name = traits_.name,
          .operations = operations,
          .layout = traits_.layout,
          .when = {},
          .elements = n,
          .block = block,
          .grid = launch.grid,
          .items_per_thread = items,
          .dynamic_smem = dynamic_smem(block, items),
          .scratch_bytes = skeleton_.scratch_bytes(traits_, n, launch),
          .resources = resources(items),
          .occupancy = resident,
          .reason = std::move(launch.reason),
          .instructions = static_cast<double>(n) *
                          std::max(traits_.element_cost + traits_.combine_cost + traits_.output_cost, 1),
          .modelled_microseconds = modelled,
          .layout_index = index_};
}

BlockRange allowed_blocks(const KernelTraits &kernel, const DeviceProfile &device,
                          const LaunchConstraints &constraints) {
  const int least =
      std::max(kernel.least_block, std::min(constraints.min_block, device.max_threads_per_block + 1));
  const int most = std::min(constraints.max_block, device.max_threads_per_block);
  return {(least + warp_size - 1) / warp_size * warp_size, most / warp_size * warp_size};
}

bool is_allowed(const KernelModel &kernel, const DeviceProfile &device, const LaunchConstraints &constraints,
                int block, int items) {
  const BlockRange range = allowed_blocks(kernel.traits(), device, constraints);
  return block >= range.least && block <= range.most &&
         kernel.dynamic_smem(block, items) <=
             std::min(constraints.max_dynamic_smem, device.smem_per_block_optin);
}

bool has_variant(const KernelTraits &kernel, int items) {
  return items >= 1 && items <= kernel.max_items && std::has_single_bit(static_cast<unsigned>(items));
}

int resident_blocks(const KernelModel &kernel, const DeviceProfile &device,
                    const LaunchConstraints &constraints, int block, int items) {
  return is_allowed(kernel, device, constraints, block, items) ? kernel.occupancy(block, items).active_blocks
                                                               : 0;
}

void refuse_kernel(const KernelModel &kernel, const DeviceProfile &device,
                   const LaunchConstraints &constraints) {
  const BlockRange range = allowed_blocks(kernel.traits(), device, constraints);
  fail(
      ErrorKind::InvalidLaunch, "{}: the kernel fits no block size: {}", kernel.traits().operations,
      range.least <= range.most
          ? why_launch_fails(kernel, device, constraints, range.least, 1)
          : fmt::format("it needs a multiple of {} threads from {} to {}, and the constraints allow {} to {}",
                        warp_size, kernel.traits().least_block, device.max_threads_per_block,
                        constraints.min_block, constraints.max_block));
}

} // namespace gridfold::analysis
