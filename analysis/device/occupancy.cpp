#include "analysis/device/occupancy.h"

#include "support/error.h"

#include <algorithm>

namespace gridfold {

std::string_view name_of(Limiter limiter) {
  switch (limiter) {
  case Limiter::Warps: return "warps";
  case Limiter::Registers: return "registers";
  case Limiter::SharedMemory: return "shared_memory";
  case Limiter::Blocks: return "blocks";
  case Limiter::Barriers: return "barriers";
  case Limiter::BlockSize: return "block_size";
  }
  fail(ErrorKind::InvalidArgument, "name_of: {} is not a limiter", static_cast<int>(limiter));
}

namespace analysis {

std::size_t optin_dynamic_smem(const DeviceProfile &device, const Resources &resources) {
  return device.smem_per_block_optin - std::min(device.smem_per_block_optin, resources.static_smem);
}

double occupancy_fraction(const DeviceProfile &device, int block, int active_blocks) {
  const int warps = ((block - 1) / warp_size) + 1;
  return static_cast<double>(active_blocks) * warps * warp_size / device.max_threads_per_sm;
}

OccupancyCalculator::OccupancyCalculator(DeviceProfile device, const KernelAttributes &attributes)
    : device_(std::move(device)), attributes_(attributes) {}

OccupancyCalculator::OccupancyCalculator(const DeviceProfile &device, const Resources &resources)
    : OccupancyCalculator(device,
                          KernelAttributes{.resources = resources,
                                           .max_threads = device.max_threads_per_block,
                                           .max_dynamic_smem = optin_dynamic_smem(device, resources)}) {}

std::string why_block_fails(const OccupancySource &kernel, const DeviceProfile &device, int block,
                            std::size_t dynamic_smem) {
  if (block > device.max_threads_per_block)
    return fmt::format("a block of {} threads exceeds the device's limit of {}", block,
                       device.max_threads_per_block);
  const Occupancy occupancy = kernel.occupancy(block, dynamic_smem);
  if (occupancy.active_blocks > 0)
    return {};
  const KernelAttributes attributes = kernel.attributes();
  const Resources &resources = attributes.resources;
  if (dynamic_smem > optin_dynamic_smem(device, resources) ||
      resources.static_smem > device.smem_per_block_optin)
    return fmt::format(
        "a block of {} threads needs {} bytes of shared memory{}, and the device's limit is {}", block,
        dynamic_smem,
        resources.static_smem > 0 ? fmt::format(" beside {} static", resources.static_smem) : "",
        device.smem_per_block_optin);
  if (dynamic_smem > attributes.max_dynamic_smem)
    return fmt::format(
        "a block of {} threads needs {} bytes of shared memory, and the kernel's maximum dynamic "
        "shared memory is set to {}; it can be raised to {}",
        block, dynamic_smem, attributes.max_dynamic_smem, optin_dynamic_smem(device, resources));
  if (std::ranges::count(occupancy.limiters, Limiter::Registers) > 0)
    return fmt::format("a block of {} threads with {} registers each exceeds the device's registers, which "
                       "allow {} such threads",
                       block, resources.registers, attributes.max_threads);
  if (attributes.required_threads > 0 && block != attributes.required_threads)
    return fmt::format("a block of {} threads is not the {} that the kernel requires", block,
                       attributes.required_threads);
  if (block > attributes.max_threads)
    return fmt::format("a block of {} threads exceeds the kernel's launch bounds of {}", block,
                       attributes.max_threads);
  return fmt::format("a block of {} threads with {} bytes of shared memory exceeds an SM's {}", block,
                     dynamic_smem,
                     occupancy.limiters.empty() ? "limits" : name_of(occupancy.limiters.front()));
}

} // namespace analysis
} // namespace gridfold
