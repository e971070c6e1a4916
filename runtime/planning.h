#pragma once

#include "analysis/kernel.h"
#include "analysis/occupancy.h"
#include "codegen/nvrtc.h"
#include "ir/shapes.h"

#include <gridfold/runtime/executable.h>

namespace gridfold::runtime {

/// Compiles a kernel, and says who answers occupancy questions about it.
using Resolve =
    std::function<std::shared_ptr<const analysis::OccupancySource>(const codegen::CompileRequest &)>;

codegen::CompileRequest request_for(const analysis::Schedule &schedule, const analysis::Kernel &kernel,
                                    int items, const DeviceProfile &device);

/// Each kernel's policy. Throws if one is given for a kernel that is not there.
std::vector<const Policy *> policies_of(const analysis::Schedule &schedule, const Options &options);

/// How many elements a kernel runs over.
using ElementCount = std::function<std::int64_t(const analysis::Kernel &)>;
ElementCount counts_from(const ir::Shapes &shapes);

/// Plans and compiles the kernels in parallel. A profile and a live device differ only in `resolve`.
Plan plan_schedule(const analysis::Schedule &schedule, const ElementCount &count, const DeviceProfile &device,
                   const Options &options, const Resolve &resolve);

Plan plan_offline(const analysis::Schedule &schedule, const ElementCount &count, const DeviceProfile &device,
                  const Options &options);

} // namespace gridfold::runtime
