// The library's side of the JIT. The first call of any of these loads LLVM's code generator.
#pragma once

#include "codegen/cpu/frame.h"
#include "codegen/cpu/processor.h"

#include <memory>

namespace gridfold::codegen::cpu {

/// This machine's, or else the least of its architecture.
const Processor &host_processor(bool is_native);

/// As in "LLVM 14.0.6".
std::string llvm_version();

/// A digest of all that shapes a module's machine code.
std::string key_of(const std::string &module, const Processor &processor);

std::string compile_object(const std::string &module, const Processor &processor);
std::string compile_assembly(const std::string &module, const Processor &processor);

/// The code stays loaded for as long as the result lives.
std::shared_ptr<const Steps> load_steps(const std::string &object, const Processor &processor,
                                        const std::string &kernel);

} // namespace gridfold::codegen::cpu
