#pragma once

#include "codegen/cpu/frame.h"
#include "codegen/cpu/processor.h"

#include <memory>

namespace gridfold::runtime::cpu {

/// The steps in a module of one kernel, compiled once for the machine and loaded once for the process.
std::shared_ptr<const codegen::cpu::Steps> cached_steps(const std::string &kernel, const std::string &module,
                                                        const codegen::cpu::Processor &processor);

} // namespace gridfold::runtime::cpu
