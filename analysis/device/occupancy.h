#pragma once

#include <gridfold/analysis/device_profile.h>
#include <gridfold/analysis/occupancy.h>

#include <llvm/ADT/STLFunctionalExtras.h>

#include <algorithm>

namespace gridfold::analysis {

constexpr int warp_size = 32;
constexpr int max_thread_registers = 255;
constexpr int max_block_barriers = 16;

/// Dynamic shared memory in bytes, as a function of block size. It must not throw.
using SmemFunction = llvm::function_ref<std::size_t(int block)>;

/// Answers occupancy questions about one compiled kernel on one device.
class OccupancySource {
public:
  virtual ~OccupancySource() = default;
  virtual KernelAttributes attributes() const = 0;
  virtual Occupancy occupancy(int block, std::size_t dynamic_smem) const = 0;
  /// The variable-smem query. A `block_limit` of 0 is none.
  virtual BestBlock best_block(SmemFunction smem, int block_limit) const = 0;
};

/// The answers for a profile, from the toolkit's calculator.
class OccupancyCalculator final : public OccupancySource {
public:
  OccupancyCalculator(DeviceProfile device, const KernelAttributes &attributes);
  /// For a kernel with no launch bounds, that has opted in to all the shared memory it can have.
  OccupancyCalculator(const DeviceProfile &device, const Resources &resources);

  /// Whether the calculator knows the device's architecture.
  bool knows_device() const;

  /// `max_threads` is cut to what the registers allow, as the driver does.
  KernelAttributes attributes() const override;
  Occupancy occupancy(int block, std::size_t dynamic_smem) const override;
  BestBlock best_block(SmemFunction smem, int block_limit) const override;
  Residency residency(int block, std::size_t dynamic_smem) const;

private:
  DeviceProfile device_;
  KernelAttributes attributes_;
};

/// Whether a kernel's launch bounds allow a block size.
inline bool allows_block(const KernelAttributes &kernel, int block) {
  return block <= kernel.max_threads && (kernel.required_threads == 0 || block == kernel.required_threads);
}

/// All the dynamic shared memory that a kernel can opt in to.
std::size_t optin_dynamic_smem(const DeviceProfile &device, const Resources &resources);

/// The driver and the calculator do their sums in `int`, so a size that is too large becomes the least that
/// is.
inline std::size_t clamp_smem(const DeviceProfile &device, std::size_t bytes) {
  return std::min(bytes, device.smem_per_sm + 1);
}

double occupancy_fraction(const DeviceProfile &device, int block, int active_blocks);

/// Why a block cannot run, as in "a block of 512 threads needs ...". Empty if it can.
std::string why_block_fails(const OccupancySource &kernel, const DeviceProfile &device, int block,
                            std::size_t dynamic_smem);

} // namespace gridfold::analysis
