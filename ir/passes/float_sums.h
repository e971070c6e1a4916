#pragma once

#include "ir/module.h"

namespace gridfold::ir {

/// The floats that a permute adds up: a tuple of them, or one.
struct FloatSums {
  Ref defaults;
  Ref indices;
  Ref values;
  /// What a value adds to each.
  llvm::function_ref<Ref(Ref value)> terms_of;
  /// Whether it may look at a sample of the values first, to save a pass.
  bool may_sample = true;
};

/// How many of a permute's sums should share their passes.
std::size_t sums_per_pass(Ref defaults);

/// The sums, by permutes of integers that take a set of words for each piece of 2^`piece_bits` values.
Ref add_in_fixed_point(Module &module, const FloatSums &sums, int piece_bits);

} // namespace gridfold::ir
