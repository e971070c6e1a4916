#pragma once

#include "ir/module.h"

namespace gridfold::ir {

struct Typing {
  Type type;
  Refs shape = {};
};

/// One value that indexes an array of rank 1 or more: an `i64`, or a tuple of them.
Type index_type(std::size_t rank);

/// The typing rules. Throws an error that names the operation and the cause. May add extents to `module`.
Typing infer(Module &module, const Kind &kind);

} // namespace gridfold::ir
