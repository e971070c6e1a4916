#pragma once

#include "runtime/backend.h"

namespace gridfold::runtime::cpu {

/// It is told of each kernel as that starts, with the array that tells it from others of its name. At the end
/// of a launch it gets null.
using Observer = std::function<void(const KernelPlan *plan, ir::Ref array)>;

std::shared_ptr<const Executor> open(const Options &options, Observer observer = nullptr);

} // namespace gridfold::runtime::cpu
