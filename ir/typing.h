#pragma once

#include "ir/module.h"

namespace gridfold::ir {

struct Typing {
  Type type;
  Refs shape = {};
};

/// The typing rules. Throws an error that names the operation and the cause. May add extents to `module`.
Typing infer(Module &module, const Kind &kind);

} // namespace gridfold::ir
