// What lies inside a loop. A node belongs to the innermost loop whose value it depends on, so all that does
// not change from round to round is outside. These recurse only on the nesting of loops.
#pragma once

#include "ir/node.h"

#include <vector>

namespace gridfold::ir {

/// Staging and the interpreter recurse where a side of a Cond or a round of a While needs another of these.
constexpr int max_waiting = 500;

inline bool is_control(Ref array) { return array->as<Cond>() || array->as<While>(); }

/// Whether a node belongs to a While at this depth, or to one within it.
inline bool is_within(Ref node, unsigned depth) { return (node->in_whiles >> depth) != 0; }

/// Whether there is a scalar, with a loop anywhere in it.
inline bool has_loop(Ref scalar) { return scalar && scalar->has_loop; }

/// A scalar's operands in its own scope. A loop's are its start, and all that it reads from outside.
Refs scalar_needs(Ref node);

/// The scalars under `roots` that lie directly in `scope`, or for null in no loop, operands first. An inner
/// loop is one node, which comes after all that it reads from outside.
std::vector<Ref> scalar_scope(llvm::ArrayRef<Ref> roots, const Loop *scope);

/// The same for arrays.
std::vector<Ref> array_scope(llvm::ArrayRef<Ref> roots, const While *scope);

/// The arrays that a loop computes in each round: those that its condition reads, and its step.
Refs roots_of(const While &loop);

/// The arrays that an array certainly needs: not a Cond's sides, nor what only a While's rounds read.
Refs surely_read_by(Ref array);

} // namespace gridfold::ir
