#include "analysis/occupancy.h"

#include "analysis/layout.h"
#include "support/error.h"

#include <cuda_occupancy.h>

#include <algorithm>

namespace gridfold {

std::string_view name_of(Limiter limiter) {
  switch (limiter) {
  case Limiter::Warps: return "warps";
  case Limiter::Registers: return "registers";
  case Limiter::SharedMemory: return "shared_memory";
  case Limiter::Blocks: return "blocks";
  case Limiter::Barriers: return "barriers";
  }
  fail(ErrorKind::InvalidArgument, "name_of: {} is not a limiter", static_cast<int>(limiter));
}

namespace analysis {
namespace {

/// The calculator's three inputs.
struct Question {
  Question(const DeviceProfile &profile, const Resources &resources, std::size_t max_dynamic_smem) {
    device.computeMajor = profile.architecture / 10;
    device.computeMinor = profile.architecture % 10;
    device.maxThreadsPerBlock = profile.max_threads_per_block;
    device.maxThreadsPerMultiprocessor = profile.max_threads_per_sm;
    device.regsPerBlock = profile.registers_per_block;
    device.regsPerMultiprocessor = profile.registers_per_sm;
    device.warpSize = layout::warp_size;
    device.sharedMemPerBlock = profile.smem_per_block;
    device.sharedMemPerMultiprocessor = profile.smem_per_sm;
    device.numSms = profile.sm_count;
    device.sharedMemPerBlockOptin = profile.smem_per_block_optin;
    device.reservedSharedMemPerBlock = profile.reserved_smem_per_block;
    kernel.maxThreadsPerBlock = profile.max_threads_per_block;
    kernel.numRegs = resources.registers;
    kernel.sharedSizeBytes = resources.static_smem;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = max_dynamic_smem;
    kernel.numBlockBarriers = resources.barriers;
  }

  /// The calculator rounds sizes as `int`, so any that is too large becomes the least that is.
  std::size_t clamp(std::size_t dynamic_smem) const {
    return std::min(dynamic_smem, device.sharedMemPerMultiprocessor + 1);
  }

  cudaOccError ask(cudaOccResult &result, int block, std::size_t dynamic_smem) const {
    return cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, block,
                                                   clamp(dynamic_smem));
  }

  cudaOccDeviceProp device;
  cudaOccFuncAttributes kernel;
  cudaOccDeviceState state;
};

void check(cudaOccError status, const DeviceProfile &device) {
  if (status == CUDA_OCC_ERROR_UNKNOWN_DEVICE)
    fail(ErrorKind::Unsupported,
         "occupancy: this build's CUDA headers do not know sm_{}; build gridfold with a newer toolkit",
         device.architecture);
  if (status != CUDA_OCC_SUCCESS)
    fail(ErrorKind::InvalidArgument,
         "occupancy: the calculator refused the figures of the kernel or of the profile '{}'", device.name);
}

} // namespace

std::size_t optin_dynamic_smem(const DeviceProfile &device, const Resources &resources) {
  return device.smem_per_block_optin - std::min(resources.static_smem, device.smem_per_block_optin);
}

double occupancy_fraction(const DeviceProfile &device, int block, int active_blocks) {
  const int warps = ((block - 1) / layout::warp_size) + 1;
  return static_cast<double>(active_blocks) * warps * layout::warp_size / device.max_threads_per_sm;
}

void check_profile(const DeviceProfile &device) {
  const auto require = [&](auto value, std::string_view field) {
    if (value <= 0)
      fail(ErrorKind::InvalidArgument, "device profile '{}': {} must be positive, but is {}", device.name,
           field, value);
  };
  require(device.architecture, "architecture");
  require(device.sm_count, "sm_count");
  require(device.max_threads_per_block, "max_threads_per_block");
  require(device.max_threads_per_sm, "max_threads_per_sm");
  require(device.max_blocks_per_sm, "max_blocks_per_sm");
  require(device.registers_per_block, "registers_per_block");
  require(device.registers_per_sm, "registers_per_sm");
  require(device.smem_per_block, "smem_per_block");
  require(device.smem_per_block_optin, "smem_per_block_optin");
  require(device.smem_per_sm, "smem_per_sm");
  require(device.max_grid, "max_grid");
}

OccupancyCalculator::OccupancyCalculator(const DeviceProfile &device, const Resources &resources)
    : OccupancyCalculator(device, resources, optin_dynamic_smem(device, resources)) {}

OccupancyCalculator::OccupancyCalculator(DeviceProfile device, const Resources &resources,
                                         std::size_t max_dynamic_smem)
    : device_(std::move(device)), resources_(resources), max_dynamic_smem_(max_dynamic_smem) {}

bool OccupancyCalculator::knows_device() const {
  cudaOccResult result{};
  return Question(device_, resources_, max_dynamic_smem_).ask(result, layout::warp_size, 0) ==
         CUDA_OCC_SUCCESS;
}

Occupancy OccupancyCalculator::occupancy(int block, std::size_t dynamic_smem) const {
  cudaOccResult result{};
  check(Question(device_, resources_, max_dynamic_smem_).ask(result, block, dynamic_smem), device_);
  const int active = result.activeBlocksPerMultiprocessor;
  Occupancy occupancy{active, occupancy_fraction(device_, block, active), {}};
  for (const auto &[flag, limiter] :
       {std::pair{OCC_LIMIT_WARPS, Limiter::Warps}, std::pair{OCC_LIMIT_REGISTERS, Limiter::Registers},
        std::pair{OCC_LIMIT_SHARED_MEMORY, Limiter::SharedMemory},
        std::pair{OCC_LIMIT_BLOCKS, Limiter::Blocks}, std::pair{OCC_LIMIT_BARRIERS, Limiter::Barriers}})
    if ((result.limitingFactors & flag) != 0)
      occupancy.limiters.push_back(limiter);
  return occupancy;
}

BestBlock OccupancyCalculator::best_block(SmemFunction smem, int block_limit) const {
  Question question(device_, resources_, max_dynamic_smem_);
  if (block_limit > 0)
    question.kernel.maxThreadsPerBlock = block_limit;
  BestBlock best;
  check(cudaOccMaxPotentialOccupancyBlockSizeVariableSMem(
            &best.min_grid, &best.block, &question.device, &question.kernel, &question.state,
            [&](int block) { return question.clamp(smem(block)); }),
        device_);
  return best;
}

} // namespace analysis
} // namespace gridfold
