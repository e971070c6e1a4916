#pragma once

#include "ir/node.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace gridfold::ir {

struct Typing {
  Type type;
  Refs shape = {};
};

/// One value that indexes an array of rank 1 or more: an `i64`, or a tuple of them.
Type index_type(std::size_t rank);

/// Gives the node for a part of an extent that a rule works out.
using MakeExtent = llvm::function_ref<Ref(Kind)>;

/// The typing rules. Throws an error that gives the cause, and names `origin` or else the operation.
Typing infer(const Kind &kind, std::string_view origin, MakeExtent make);

} // namespace gridfold::ir
