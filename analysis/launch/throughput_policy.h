#pragma once

#include "analysis/skeletons/cost_model.h"

namespace gridfold::analysis {

/// The default policy for a skeleton that has a model, with other constants.
Launch fastest_launch(const SpeedConstants &constants, const KernelModel &kernel, const DeviceProfile &device,
                      std::int64_t n, const LaunchConstraints &constraints);

} // namespace gridfold::analysis
