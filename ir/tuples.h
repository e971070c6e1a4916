// Between a scalar of any type and the list of its leaves. These recurse on a type's depth, which is limited.
#pragma once

#include "ir/module.h"

namespace gridfold::ir {

Refs split_into_leaves(Module &module, Ref value);

/// Nested as `like` is. The leaves may have other types than its own.
Ref join_leaves(Module &module, const Type &like, llvm::ArrayRef<Ref> leaves);

} // namespace gridfold::ir
