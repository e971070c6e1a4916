// Finding a kernel's layouts by trying shapes, so that only the skeletons need know where one gives way to
// the next.
#pragma once

#include "analysis/skeletons/catalogue.h"

namespace gridfold::analysis {

/// Two instances of one kernel have the same source if they have the same key, and the same items.
std::string source_key(const Instance &instance);

/// The kernel at a ladder of shapes, from empty to larger than any device's memory, with one list for each
/// first layout. An extent that is a constant keeps its value. If the kernel is a pass of `chain`, that is
/// only at the shapes where the chain gives way to it.
std::vector<std::vector<Layouts>> probe_layouts(const Kernel &kernel, const DeviceProfile &device,
                                                const Kernel *chain = nullptr);

} // namespace gridfold::analysis
