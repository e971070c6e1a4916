// Traversal. Nothing here recurses, so a program may be as deep as memory allows.
#pragma once

#include "ir/node.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <vector>

namespace gridfold::ir {

/// The nodes reached from `roots` through `successors`, each once, and each after its successors. Null roots
/// are skipped. The order depends on the graph alone, not on when its nodes were made.
std::vector<Ref> postorder(llvm::ArrayRef<Ref> roots, llvm::function_ref<Refs(Ref)> successors);

/// Every node under `roots`, operands first.
std::vector<Ref> all_nodes(llvm::ArrayRef<Ref> roots);

/// The scalars that make up the given expressions, operands first. It stops at arrays.
std::vector<Ref> scalar_nodes(llvm::ArrayRef<Ref> roots);

/// The arrays that the given expressions index.
Refs indexed_arrays(llvm::ArrayRef<Ref> roots);

/// The arrays that an array reads directly: as operands, by index, or for an extent.
Refs arrays_read_by(Ref array);

} // namespace gridfold::ir
