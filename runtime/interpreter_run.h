#pragma once

#include "runtime/binding.h"
#include "runtime/run.h"

namespace gridfold::runtime {

/// A run on the interpreter. Its launch does all the work, but like a GPU's it leaves a fault for `wait`.
std::shared_ptr<Run> bind_interpreter(std::shared_ptr<const ir::Program> program,
                                      std::shared_ptr<const Signature> signature,
                                      std::span<const Array> inputs, std::vector<Array> outputs,
                                      const std::optional<Stream> &stream);

} // namespace gridfold::runtime
