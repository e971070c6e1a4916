#pragma once

#include "codegen/cpu/assembly.h"
#include "codegen/cpu/processor.h"

#include <gridfold/ir/op.h>

namespace gridfold::codegen::cpu {

/// What `ir::compute` does, in each lane. `type` is that of the operands. No operand makes it trap.
Register write_op(Assembly &code, const Processor &processor, Op op, Primitive type,
                  llvm::ArrayRef<Register> operands);

} // namespace gridfold::codegen::cpu
