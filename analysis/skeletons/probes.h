// Finding a kernel's layouts by trying shapes, so that only the skeletons need know where one gives way to
// the next.
#pragma once

#include "analysis/skeletons/catalogue.h"

namespace gridfold::analysis {

/// The kernel at a ladder of shapes, from empty to larger than any device's memory, with one list for each
/// layout. An extent that is a constant keeps its value. If the kernel is a pass of `chain`, that is only at
/// the shapes where the chain gives way to it.
std::vector<std::vector<Instance>> probe_layouts(const Kernel &kernel, const DeviceProfile &device,
                                                 const Kernel *chain = nullptr);

} // namespace gridfold::analysis
