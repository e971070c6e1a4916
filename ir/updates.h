// What a permute's function does to each leaf. The interpreter and the compiler both go by this, on the
// program as it is written, so they agree on which leaves are sums.
#pragma once

#include "ir/node.h"

#include <vector>

namespace gridfold::ir {

struct LeafUpdate {
  /// No other leaf reads the old value of a Sum or an Overwrite.
  enum class Form : std::uint8_t {
    Sum,       ///< Adds to a float. Its term is what the function gives when the old value is -0.
    Overwrite, ///< Ignores the old value.
    General,
  };
  Form form = Form::General;
  /// Whether the General leaves need this leaf, of the new value or of the old.
  bool serves_general = false;
};

/// One for each leaf. With unique indices no order can matter, and all are General.
std::vector<LeafUpdate> updates_of(const Permute &permute);

/// The bits that a sum keeps of each term, down from the leading bit of its largest. With more than twice
/// a float's precision, the sum of two terms is the one that `+` gives.
constexpr int sum_window_bits(Primitive type) { return type == Primitive::F64 ? 128 : 64; }

/// The bits of a float's -0, which adds nothing to any sum.
inline Bits negative_zero(Primitive type) { return Bits{1} << (bit_width(type) - 1); }

} // namespace gridfold::ir
