#pragma once

#include "analysis/device/occupancy.h"

#include <gridfold/analysis/bounds.h>

namespace gridfold::analysis {

/// Throws, naming the constraint that fails, if no block size is feasible.
LaunchBounds find_bounds(const OccupancySource &kernel, const DeviceProfile &device,
                         const KernelConstraints &constraints);

/// The multiples of a warp in a range that divide an SM's threads.
std::vector<int> preferred_blocks(const DeviceProfile &device, int least, int most);

/// The preferred size at a ratio from 0 to 1, or `largest` if there is none.
int pick_preferred(std::span<const int> preferred, double ratio, int largest);

/// Throws unless it is from 0 to 1.
void check_ratio(std::string_view asker, double ratio);

/// Why a block's shared memory is too much for the caller's cap. Empty if it is not.
std::string why_cap_fails(int block, std::size_t dynamic_smem, std::size_t cap);

} // namespace gridfold::analysis
