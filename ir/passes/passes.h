// The passes. Each returns a new program that computes the same outputs and reports every fault that they
// need. Fusion follows them, in analysis/, because its result is a list of kernels.
#pragma once

#include "ir/program.h"

namespace gridfold::ir {

/// Folds constants, and applies identities that hold bit for bit.
Program simplify(const Program &program);

/// Hash-consing merges equal nodes already. This spells `a + b` and `b + a`, or `a > b` and `b < a`, one way,
/// and passes a repeated array to a map once, so that those merge too.
Program share_common_subexpressions(const Program &program);

/// Drops the arrays that a map takes and does not read, and with them all that no output reaches.
Program remove_dead_code(const Program &program);

/// All of the above, with the verifier after each.
Program optimize(const Program &program);

/// The rules of the first two passes for one node, whose operands have been through them.
Ref simplified(Module &module, Kind kind);
Kind canonical(Kind kind);

} // namespace gridfold::ir
