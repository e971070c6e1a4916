// What runs in a kernel's place while its own variant is being compiled. It gives the same bits, and is much
// less code.
#pragma once

#include "analysis/skeletons/description.h"

namespace gridfold::analysis {

/// The most time on the device that stand-ins may queue up in place of one variant. Compiling takes longer.
constexpr double stand_in_allowance_microseconds = 100'000;

struct StandIn {
  Instance instance;
  /// It refuses the kernel if nothing fits.
  Policy policy;
  /// A generous guess at the time of a launch.
  double microseconds;
};

/// A plain skeleton if one applies, and otherwise the usual one with fewer than its `usual_items`. A chain
/// gets a plain one for each of its passes if it can, and must then be parted. There are none if one launch
/// would overdraw the allowance, or need much more memory.
std::vector<StandIn> stand_ins_for(const Kernel &kernel, const Instance &usual, int usual_items,
                                   const ShapeOf &shape_of, const DeviceProfile &device);

} // namespace gridfold::analysis
