#pragma once

#include "ir/passes/fixed_point.h"
#include "ir/program.h"

namespace gridfold::ir {

/// How a permute's sums of `f32` and `f64` reach its kernels.
enum class SumForm : std::uint8_t {
  Digits, ///< As permutes of integers.
  Floats, ///< As `old + new`, for a back end that keeps the rule of sums by itself.
};

/// Rewrites each permute that adds floats or overwrites as permutes of integers, whose updates may come in
/// any order, and each that has no atomic form as a sort. It takes a stage as it is written, since the other
/// passes could change what counts as a sum.
///
/// A sum takes a set of words for each piece of 2^`piece_bits` values. Only tests make those smaller.
Program lower_permutes(const Program &program, int piece_bits = FixedPoint::headroom_bits,
                       SumForm form = SumForm::Digits);

/// The same for one of them, within a rewrite. Unless it `may_sample`, a sum reads its values only in order.
Ref lower_permute(Module &module, const Permute &permute, bool may_sample,
                  int piece_bits = FixedPoint::headroom_bits, SumForm form = SumForm::Digits);

} // namespace gridfold::ir
