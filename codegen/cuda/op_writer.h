#pragma once

#include "analysis/skeletons/description.h"
#include "codegen/cuda/code_writer.h"

namespace gridfold::codegen {

/// The members of the struct that a skeleton gets for a map, a fold, a scan or a permute.
/// skeletons/kernel.cuh lists them. `chain` is null unless the kernel is one of its passes, and so shares its
/// rows and its scalars.
std::string op_members(const analysis::Kernel &kernel, const analysis::DeviceCode &device,
                       const CodeWriter &writer, const analysis::ChainBody *chain = nullptr);

/// The same for what a chain's passes share.
std::string chain_members(const analysis::Kernel &kernel, const analysis::DeviceCode &device,
                          const CodeWriter &writer);

} // namespace gridfold::codegen
