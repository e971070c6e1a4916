#pragma once

#include <gridfold/analysis/device_profile.h>
#include <gridfold/analysis/occupancy.h>

#include <llvm/ADT/STLFunctionalExtras.h>

namespace gridfold::analysis {

/// Dynamic shared memory in bytes, as a function of block size. It must not throw.
using SmemFunction = llvm::function_ref<std::size_t(int block)>;

/// Answers occupancy questions about one compiled kernel on one device.
class OccupancySource {
public:
  virtual ~OccupancySource() = default;
  virtual Resources resources() const = 0;
  virtual Occupancy occupancy(int block, std::size_t dynamic_smem) const = 0;
  /// The variable-smem query. A `block_limit` of 0 is none.
  virtual BestBlock best_block(SmemFunction smem, int block_limit) const = 0;
};

/// The answers for a profile, from the toolkit's calculator.
class OccupancyCalculator final : public OccupancySource {
public:
  /// For a kernel that has opted in to all the shared memory it can have.
  OccupancyCalculator(const DeviceProfile &device, const Resources &resources);
  OccupancyCalculator(DeviceProfile device, const Resources &resources, std::size_t max_dynamic_smem);

  /// Whether the calculator knows the device's architecture.
  bool knows_device() const;

  Resources resources() const override { return resources_; }
  Occupancy occupancy(int block, std::size_t dynamic_smem) const override;
  BestBlock best_block(SmemFunction smem, int block_limit) const override;

private:
  DeviceProfile device_;
  Resources resources_;
  std::size_t max_dynamic_smem_;
};

/// All the dynamic shared memory that a kernel can opt in to.
std::size_t optin_dynamic_smem(const DeviceProfile &device, const Resources &resources);

double occupancy_fraction(const DeviceProfile &device, int block, int active_blocks);

/// Throws if a profile's figures could not be a GPU's.
void check_profile(const DeviceProfile &device);

} // namespace gridfold::analysis
