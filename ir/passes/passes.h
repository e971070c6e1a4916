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

/// Under fast math, `a * b + c * d` becomes `fma(c, d, a * b)`. It is done here, as the function is written,
/// so that every kernel rounds it alike. A difference, or a product plus anything else, stays as it is: `x *
/// s - top` must cancel where `top` is that very product.
Program contract_products(const Program &program);

/// All of the above, with the verifier after each.
Program optimize(const Program &program);

/// Joins the pieces of a long chain of concatenations in a shallow tree, so that each element is copied a few
/// times, and not once for each link.
Program balance_concatenations(const Program &program);

/// Turns each long expression over sizes into a derived size. In a chain of operations that each add to an
/// extent, every later walk and every kernel would otherwise go through the whole sum for each array.
Program derive_sizes(const Program &program);

/// The last two. They drop no shape check, so every back end starts from this, the interpreter too.
Program shorten_chains(const Program &program);

/// The rules of the first two passes for one node, whose operands have been through them.
Ref simplified(Module &module, Kind kind, bool fast_math);
Kind canonical(Kind kind);

/// A whole expression, as those rules will leave it.
Ref simplified_scalar(Module &module, Ref scalar);

} // namespace gridfold::ir
