// Float sums as integer sums, which no order can change: the scalar expressions for each step.
//
// A sum's *scale* is the greatest of its terms', and says where its window lies. Each term, cut to that
// window, is a few signed digits of 32 bits. Each digit is added up in a word of 64 bits, so nothing carries
// until the end. It is all integer arithmetic, or exact, so fast math leaves it alone.
#pragma once

#include "ir/module.h"

namespace gridfold::ir {

class FixedPoint {
public:
  static constexpr int digit_bits = 32;
  /// A word holds the sum of 2 to this power of digits.
  static constexpr int headroom_bits = 63 - digit_bits;

  FixedPoint(Module &module, Primitive type);

  int digit_count() const;

  /// A `u32`: the exponent field, with subnormals and +0 at 1. Only -0 has the scale 0.
  Ref scale_of(Ref term) const;

  /// As `i64`, the most significant first. If a sum is not finite, the first two count its terms that are
  /// +inf and -inf, and a NaN counts as both.
  Refs digits_of(Ref term, Ref scale) const;

  /// A *guess* is a finite scale a little above that of some of a sum's terms, for use with the others too.
  Ref guess_from(Ref scale) const;
  /// Whether a term lies below the top of a guess's window, and surely loses nothing to its end.
  Ref fits(Ref term, Ref guess) const;
  /// Digits of the same worth as `digits_of` gives, in fewer steps. They are nonsense unless the term fits.
  Refs fitting_digits_of(Ref term, Ref guess) const;

  /// The total of one digit over any number of words, which is `high` * 2^32 + `low`. Both are `i64`.
  struct Total {
    Ref high;
    Ref low;
  };
  static Total add_word(Module &module, const Total &total, Ref word);

  /// The float that is nearest to the sum.
  Ref rounded(llvm::ArrayRef<Total> totals, Ref scale) const;

private:
  Primitive working_type() const { return type_ == Primitive::F64 ? type_ : Primitive::F32; }
  /// That of a window's first bit, where its last has 0.
  int top_place() const;
  /// A term as a multiple of the window's last bit, in the working type. It is exact if the term fits.
  Ref in_units(Ref term, Ref guess) const;
  Bits infinity() const { return Bits{greatest_scale_} << fraction_bits_; }

  Module &module_;
  Primitive type_;
  unsigned fraction_bits_;
  /// That of the infinities and NaN.
  unsigned greatest_scale_;
};

} // namespace gridfold::ir
