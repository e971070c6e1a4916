// Small pieces of programs, for the code that rewrites one array operation as several others.
#pragma once

#include "ir/module.h"

namespace gridfold::ir {

/// How many elements an array has, if its extents are constants and that is at most `most`. Otherwise 0.
std::size_t few_elements(Ref array, std::size_t most);

class ArrayForms {
public:
  explicit ArrayForms(Module &owner) : module(owner) {}

  Refs leaves_of(Ref value) const;
  /// A tuple, unless there is only one.
  Ref packed(const Refs &leaves) const;
  /// A constant that is negated or cast becomes a constant, as it does when its text is read back.
  Ref scalar(Kind kind) const;
  Ref zero_of(const Type &type) const;
  Ref select(Ref condition, Ref taken, Ref otherwise) const;
  /// Whether an index lies from 0 up to an extent.
  Ref is_below(Ref index, Ref extent) const;
  Ref product(llvm::ArrayRef<Ref> extents) const;
  /// The function of a permute is not called for a value that is dropped, so it must raise no fault there.
  Ref unless_dropped(Ref index, Ref value, Ref otherwise) const;
  Ref leafwise(Op op, Ref left, Ref right) const;
  /// The function of two flat tuples, or of two primitives, that applies `op` leaf by leaf.
  Ref function_for(Op op, const Type &type) const;

  Ref permute_with(Op op, Ref defaults, Ref indices, Ref values) const;
  Ref map(const Refs &arrays, llvm::function_ref<Ref(const Refs &)> function) const;
  /// The row-major position of each element.
  Ref positions_in(Ref array) const;
  Ref as_vector(Ref array) const;
  /// The elements at row-major positions.
  Ref gathered(Ref array, Ref positions) const;
  /// The most elements that an array can have, which the host knows even if its length is counted.
  Ref capacity_of(Ref array) const;

  Module &module;
};

} // namespace gridfold::ir
