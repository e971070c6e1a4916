// The interpreter's side of a permute that adds floats. It is written apart from passes/fixed_point.cpp, so
// that each tests the other.
#pragma once

#include "ir/host_array.h"
#include "ir/node.h"

#include <vector>

namespace gridfold::ir {

/// Sets aside the terms of the leaves that are sums, and adds up each element's once all have come.
class PermutedSums {
public:
  /// `result` holds the defaults. Until `finish`, its sums read as -0, so that the function gives their
  /// terms.
  PermutedSums(const Permute &permute, HostArray result);

  /// Takes the terms out of what the function has given for the element at `offset`, and leaves -0.
  void take_terms(std::int64_t offset, llvm::MutableArrayRef<Bits> updated);
  void finish() const;

private:
  struct Column {
    std::size_t leaf;
    /// Each element's default, and then the terms in the order that they came.
    std::vector<Bits> terms;
  };

  HostArray result_;
  std::vector<Column> columns_;
  /// Each element's terms are a list that starts at its default: the place of the next one, or 0 at the end.
  std::vector<std::size_t> next_;
};

} // namespace gridfold::ir
