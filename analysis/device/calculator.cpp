// The members of OccupancyCalculator that ask the toolkit's header.
#include "analysis/device/occupancy.h"

#include "support/error.h"

#include <cuda_occupancy.h>

#include <algorithm>
#include <array>

namespace gridfold::analysis {
namespace {

struct LimitField {
  Limiter limiter;
  unsigned flag;
  int cudaOccResult::*blocks;
};

constexpr std::array<LimitField, 5> limit_fields{
    {{Limiter::Warps, OCC_LIMIT_WARPS, &cudaOccResult::blockLimitWarps},
     {Limiter::Registers, OCC_LIMIT_REGISTERS, &cudaOccResult::blockLimitRegs},
     {Limiter::SharedMemory, OCC_LIMIT_SHARED_MEMORY, &cudaOccResult::blockLimitSharedMem},
     {Limiter::Blocks, OCC_LIMIT_BLOCKS, &cudaOccResult::blockLimitBlocks},
     {Limiter::Barriers, OCC_LIMIT_BARRIERS, &cudaOccResult::blockLimitBarriers}}};

/// The calculator's three inputs.
struct Question {
  Question(const DeviceProfile &asked, const KernelAttributes &attributes) : profile(asked) {
    device.computeMajor = profile.architecture / 10;
    device.computeMinor = profile.architecture % 10;
    device.maxThreadsPerBlock = profile.max_threads_per_block;
    device.maxThreadsPerMultiprocessor = profile.max_threads_per_sm;
    device.regsPerBlock = profile.registers_per_block;
    device.regsPerMultiprocessor = profile.registers_per_sm;
    device.warpSize = warp_size;
    device.sharedMemPerBlock = profile.smem_per_block;
    device.sharedMemPerMultiprocessor = profile.smem_per_sm;
    device.numSms = profile.sm_count;
    device.sharedMemPerBlockOptin = profile.smem_per_block_optin;
    device.reservedSharedMemPerBlock = profile.reserved_smem_per_block;
    kernel.maxThreadsPerBlock = attributes.max_threads;
    kernel.numRegs = attributes.resources.registers;
    kernel.sharedSizeBytes = clamp_smem(profile, attributes.resources.static_smem);
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = attributes.max_dynamic_smem;
    kernel.numBlockBarriers = attributes.resources.barriers;
    state.carveoutConfig = attributes.carve_out;
    state.cacheConfig = static_cast<cudaOccCacheConfig>(attributes.cache_preference);
  }

  cudaOccError ask(cudaOccResult &result, int block, std::size_t dynamic_smem) const {
    return cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state,
                                                   std::min(block, profile.max_threads_per_block + 1),
                                                   clamp_smem(profile, dynamic_smem));
  }

  cudaOccResult answer(int block, std::size_t dynamic_smem) const {
    cudaOccResult result{};
    check(ask(result, block, dynamic_smem));
    return result;
  }

  void check(cudaOccError status) const {
    if (status == CUDA_OCC_ERROR_UNKNOWN_DEVICE)
      fail(ErrorKind::Unsupported,
           "occupancy: this build's CUDA headers do not know sm_{}; build gridfold with a newer toolkit",
           profile.architecture);
    if (status != CUDA_OCC_SUCCESS)
      fail(ErrorKind::InvalidArgument,
           "occupancy: the calculator refused the figures of the kernel or of the profile '{}'",
           profile.name);
  }

  const DeviceProfile &profile;
  cudaOccDeviceProp device;
  cudaOccFuncAttributes kernel;
  cudaOccDeviceState state;
};

static_assert(static_cast<int>(CachePreference::Shared) == CACHE_PREFER_SHARED &&
              static_cast<int>(CachePreference::L1) == CACHE_PREFER_L1 &&
              static_cast<int>(CachePreference::Equal) == CACHE_PREFER_EQUAL);

/// The greatest value from 0 to `most` that passes, or -1. All values below one that passes must pass.
template <class Test> int last_passing(int most, const Test &passes) {
  int low = -1;
  while (low < most) {
    const int middle = low + ((most - low + 1) / 2);
    if (passes(middle))
      low = middle;
    else
      most = middle - 1;
  }
  return low;
}

/// The most registers with which an SM holds that many blocks, or -1.
int most_registers(Question question, int block, int blocks) {
  return last_passing(max_thread_registers, [&](int registers) {
    question.kernel.numRegs = registers;
    return question.answer(block, 0).blockLimitRegs >= blocks;
  });
}

/// The most shared memory, static and dynamic, with which an SM holds that many blocks, or -1.
int most_smem(Question question, int block, int blocks) {
  question.kernel.maxDynamicSharedSizeBytes += std::exchange(question.kernel.sharedSizeBytes, 0);
  return last_passing(static_cast<int>(question.profile.smem_per_sm),
                      [&](int bytes) { return question.answer(block, bytes).blockLimitSharedMem >= blocks; });
}

std::size_t excess(std::size_t amount, std::size_t over) { return amount - std::min(amount, over); }

} // namespace

bool OccupancyCalculator::knows_device() const {
  cudaOccResult result{};
  return Question(device_, attributes_).ask(result, warp_size, 0) == CUDA_OCC_SUCCESS;
}

KernelAttributes OccupancyCalculator::attributes() const {
  const Question question(device_, attributes_);
  KernelAttributes cut = attributes_;
  cut.max_threads = last_passing(attributes_.max_threads, [&](int block) {
    return block == 0 || question.answer(block, 0).blockLimitRegs > 0;
  });
  return cut;
}

Occupancy OccupancyCalculator::occupancy(int block, std::size_t dynamic_smem) const {
  const cudaOccResult result = Question(device_, attributes_).answer(block, dynamic_smem);
  const int active = result.activeBlocksPerMultiprocessor;
  // The calculator knows nothing of launch bounds.
  if (active > 0 && !allows_block(attributes_, block))
    return {0, 0, {Limiter::BlockSize}};
  Occupancy occupancy{active, occupancy_fraction(device_, block, active), {}};
  for (const LimitField &field : limit_fields)
    if ((result.limitingFactors & field.flag) != 0)
      occupancy.limiters.push_back(field.limiter);
  return occupancy;
}

BestBlock OccupancyCalculator::best_block(SmemFunction smem, int block_limit) const {
  Question question(device_, attributes_);
  if (block_limit > 0)
    question.kernel.maxThreadsPerBlock = std::min(block_limit, attributes_.max_threads);
  BestBlock best;
  question.check(cudaOccMaxPotentialOccupancyBlockSizeVariableSMem(
      &best.min_grid, &best.block, &question.device, &question.kernel, &question.state,
      [&](int block) { return clamp_smem(device_, smem(block)); }));
  return best;
}

Residency OccupancyCalculator::residency(int block, std::size_t dynamic_smem) const {
  const Question question(device_, attributes_);
  const cudaOccResult result = question.answer(block, dynamic_smem);
  Residency residency{.occupancy = occupancy(block, dynamic_smem),
                      .registers_per_block = result.allocatedRegistersPerBlock,
                      .smem_per_block = result.allocatedSharedMemPerBlock,
                      .limits = {},
                      .headroom = {},
                      .next_step = {},
                      .why_not = {}};
  const int active = residency.occupancy.active_blocks;
  residency.device_blocks = active * device_.sm_count;
  for (const LimitField &field : limit_fields)
    if (result.*field.blocks != std::numeric_limits<int>::max())
      residency.limits.push_back({field.limiter, result.*field.blocks});
  if (residency.occupancy.limiters == std::vector{Limiter::BlockSize})
    residency.limits.push_back({Limiter::BlockSize, 0});

  const int registers = attributes_.resources.registers;
  const std::size_t smem = attributes_.resources.static_smem + std::min(dynamic_smem, ~std::size_t{0} / 2);
  // The calculator was asked about less than this.
  if (smem > device_.smem_per_sm)
    residency.smem_per_block = 0;
  if (active > 0)
    residency.headroom = {most_registers(question, block, active) - registers,
                          excess(most_smem(question, block, active), smem)};
  const bool can_gain = std::ranges::all_of(residency.occupancy.limiters, [](Limiter limiter) {
    return limiter == Limiter::Registers || limiter == Limiter::SharedMemory;
  });
  if (const int fewer = most_registers(question, block, active + 1),
      less = most_smem(question, block, active + 1);
      can_gain && fewer > 0 && less >= 0)
    residency.next_step = {std::max(registers - fewer, 0), excess(smem, less)};
  return residency;
}

} // namespace gridfold::analysis
