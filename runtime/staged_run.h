#pragma once

#include "runtime/compilation.h"

namespace gridfold::runtime {

/// A run of a program in stages. Its launch goes through them, and waits wherever the host must decide.
std::shared_ptr<Run> bind_staged(std::shared_ptr<const Staged> staged, const Signature &signature,
                                 const std::vector<Array> &inputs, std::vector<Array> outputs,
                                 const Stream &stream);

} // namespace gridfold::runtime
