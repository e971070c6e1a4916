// The association of folds and scans, in its runnable form. docs/semantics.md gives it in words.
#pragma once

#include "ir/operators.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace gridfold::ir {

/// The leaves of one element.
using ElementBits = llvm::SmallVector<Bits, 8>;

/// The totals of a run of elements that grows by one at a time.
class TreeTotals {
public:
  /// It takes the earlier operand in the order of travel first.
  using Combine = llvm::function_ref<ElementBits(const ElementBits &, const ElementBits &)>;

  /// Of a fold or a scan. Only one that `scans` has a `running` value.
  TreeTotals(Ref array, Combine combine, bool scans);

  /// Starts a run at a position. Going right to left, the element at index i has the position -1 - i.
  void restart(std::int64_t position);
  void push(ElementBits element);

  // The run must not be empty.

  /// The tree's total: its nodes, nested right.
  ElementBits total() const;
  /// A scan's value: float sums nested right, and other leaves nested left.
  ElementBits running() const;

private:
  /// The total of the run's part of 2^height positions that start at a multiple of that.
  struct Subtree {
    int height;
    ElementBits total;
    /// All up to its end, nested left.
    ElementBits prefix = {};
  };

  std::span<const Primitive> leaves_;
  Nesting nesting_;
  Combine combine_;
  bool nests_left_;
  std::uint64_t position_ = 0;
  /// The greatest that make up the run, which come in falling heights.
  std::vector<Subtree> nodes_;
};

} // namespace gridfold::ir
